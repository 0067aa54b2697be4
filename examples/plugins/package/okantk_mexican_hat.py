"""A basis with trainable parameters, shipped as a package."""

import numpy as np

import okantk
from okantk import Tensor, ops
from okantk.units import Count


class MexicanHat(okantk.Basis):
    """Ricker wavelets (1 − u²)·exp(−u²/2), with u = (x − centre)/width; both are learned."""

    name = "mexican_hat"
    size: Count = 6

    def parameters(self) -> dict[str, np.ndarray]:
        centre = np.linspace(-2, 2, self.size)
        return {"centre": centre, "log_width": np.full(self.size, np.log(6 / self.size))}

    def expand(self, x: Tensor, centre: Tensor, log_width: Tensor) -> Tensor:
        square = ops.square((x[..., None] - centre) * ops.exp(-log_width))
        return (1 - square) * ops.exp(-square / 2)


@okantk.hookimpl
def okantk_components() -> list[type]:
    return [MexicanHat]
