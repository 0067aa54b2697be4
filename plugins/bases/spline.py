"""B-splines on a uniform grid."""

import math
from functools import cache
from typing import Annotated, ClassVar, Self

from pydantic import Field

from okantk import Basis, Tensor, ops
from okantk.units import Count

_GATHER_FROM = 64  # With this many functions for each input, reading only the active rows wins.


class Spline(Basis):
    """B-splines of `degree` k on G `intervals` of [-1, 1], continued straight beyond it.

    Only k + 1 of the G + k functions are active at any x. On a uniform grid they are the same
    polynomials in every interval, so no Cox-de Boor recursion is needed.
    """

    name: ClassVar[str] = "spline"

    intervals: Annotated[Count, Field(le=20_000)] = 5
    degree: Annotated[Count, Field(le=7)] = 3

    @property
    def size(self) -> int:
        return self.intervals + self.degree

    def expand(self, x: Tensor) -> Tensor:
        first, values = self._active(x)
        offset = ops.arange(self.size, dtype="int32") - first[..., None]
        features = ops.zeros((), x.dtype)
        for index, value in enumerate(values):
            features = ops.where(offset == index, value[..., None], features)
        return features

    def contract(self, x: Tensor, kernel: Tensor, **parameters: Tensor) -> Tensor:
        inputs, size, units = kernel.shape
        if size < _GATHER_FROM * inputs:
            return super().contract(x, kernel)
        first, values = self._active(x)
        rows = first + size * ops.arange(inputs, dtype="int32")
        table = ops.reshape(kernel, (-1, units))
        terms = (v[..., None] * ops.take(table, rows + i, axis=0) for i, v in enumerate(values))
        return ops.sum(sum(terms), 1)

    def coarsened(self, factor: int) -> Self:
        return self.model_copy(update={"intervals": max(1, self.intervals // factor)})

    def _active(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the index of the first active function, and the values of all k + 1."""
        position = (x + 1) * (self.intervals / 2)
        first = ops.clip(ops.floor(ops.stop_gradient(position)), 0, self.intervals - 1)
        local = position - first
        # Not a clip, whose gradient at a knot differs between backends.
        below, above = local < 0, local > 1
        inside = ops.where(below | above, ops.cast(above, x.dtype), local)
        values = []
        for coefficients in _pieces(self.degree):
            value, slope = coefficients[-1], 0.0
            for coefficient in coefficients[-2::-1]:
                value, slope = value * inside + coefficient, slope * inside + value
            values.append(value + slope * (local - inside))
        # A NaN must still pick an interval, so that it shows in the result.
        return ops.clip(ops.cast(first, "int32"), 0, self.intervals - 1), values


@cache
def _pieces(degree: int) -> list[list[float]]:
    """Return the power series of each active function over one interval.

    They follow from B(u) = Σ_i (−1)^i C(k + 1, i) (u − i)₊^k / k!.
    """
    return [
        [
            math.comb(degree, power)
            * sum(
                (-1) ** i * math.comb(degree + 1, i) * (shift - i) ** (degree - power)
                for i in range(shift + 1)
            )
            / math.factorial(degree)
            for power in range(degree + 1)
        ]
        for shift in range(degree, -1, -1)
    ]
