"""A basis plugin in one file. legendre.yaml trains a model with it."""

import okantk
from okantk import Tensor, ops
from okantk.units import Count


class Legendre(okantk.Basis):
    """Legendre polynomials on [-1, 1], held at their end values beyond."""

    name = "legendre"
    size: Count = 8

    def expand(self, x: Tensor) -> Tensor:
        x = ops.clip(x, -1, 1)
        terms = [ops.ones_like(x), x]
        for n in range(1, self.size - 1):
            terms.append(((2 * n + 1) * x * terms[n] - n * terms[n - 1]) / (n + 1))
        return ops.stack(terms[: self.size], axis=-1)


@okantk.hookimpl
def okantk_components() -> list[type]:
    return [Legendre]
