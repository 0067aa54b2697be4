"""B-splines on a uniform grid."""

import math
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from okantk import Basis, Tensor, ops
from okantk.units import Count

_GATHER_FROM = 64  # With this many functions for each input, reading only the active rows wins.
_LOOP_FROM = 2**22  # Features in a batch: more than these do not stay in the cache.
_GROUP = 256  # Features of one row that the backward pass takes at once.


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
        first, values, _ = self._active(x)
        return self._spread(first, values, -1)

    def contract(self, x: Tensor, kernel: Tensor, **parameters: Tensor) -> Tensor:
        inputs, size, units = kernel.shape
        if size >= _GATHER_FROM * inputs:
            first, values, _ = self._active(x)
            rows = first + size * ops.arange(inputs, dtype="int32")
            return ops.sum(_mix(ops.reshape(kernel, (-1, units)), rows, values), 1)
        if isinstance(x.shape[0], int) and x.shape[0] * inputs * size >= _LOOP_FROM:
            return self._contract_by_input(x, ops.convert_to_tensor(kernel))
        return super().contract(x, kernel)

    def coarsened(self, factor: int) -> Self:
        return self.model_copy(update={"intervals": max(1, self.intervals // factor)})

    def _contract_by_input(self, x: Tensor, kernel: Tensor) -> Tensor:
        """Do the sum a few inputs at a time, so that all the features never exist at once.

        The forward pass reads only the k + 1 active rows of the kernel. The backward pass uses
        matrix products, as XLA's scatter is slower than they are up to about 150 intervals.
        """
        rows, (inputs, size, units) = x.shape[0], kernel.shape
        group = max(n for n in range(1, _GROUP // size + 2) if inputs % n == 0)

        @ops.custom_gradient
        def contraction(x: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[..., Any]]:
            first, values, slopes = self._active(ops.transpose(x))

            def add_input(i: Tensor, total: Tensor) -> Tensor:
                return total + _mix(kernel[i], first[i], [value[i] for value in values])

            def backward(upstream: Tensor) -> tuple[Tensor, Tensor]:
                def one_group(parts: list[Tensor]) -> list[Tensor]:
                    table, first, *active = parts
                    features = self._spread(first, active[: len(values)], 1)
                    to_table = ops.matmul(ops.reshape(features, (-1, rows)), upstream)
                    pulls = ops.matmul(ops.reshape(table, (-1, units)), ops.transpose(upstream))
                    at = (first + size * ops.arange(group, dtype="int32")[:, None]) * rows
                    at, pulls = at + ops.arange(rows, dtype="int32"), ops.reshape(pulls, (-1,))
                    terms = enumerate(active[len(values) :])
                    return [to_table, sum(s * ops.take(pulls, at + i * rows) for i, s in terms)]

                parts = [kernel, first, *values, *slopes]
                to_kernel, to_x = ops.map(
                    one_group, [ops.reshape(p, (-1, group, *p.shape[1:])) for p in parts]
                )
                to_x = ops.transpose(ops.reshape(to_x, (inputs, rows)))
                return to_x, ops.reshape(to_kernel, kernel.shape)

            return ops.fori_loop(0, inputs, add_input, ops.zeros((rows, units), x.dtype)), backward

        return contraction(x, kernel)

    def _spread(self, first: Tensor, values: list[Tensor], axis: int) -> Tensor:
        """Place the active values among zeros, along a new `axis` of all the functions."""
        first = ops.expand_dims(first, axis)
        shape = [1] * len(first.shape)
        shape[axis] = self.size
        offset = ops.reshape(ops.arange(self.size, dtype="int32"), shape) - first
        features = ops.zeros((), values[0].dtype)
        for index, value in enumerate(values):
            features = ops.where(offset == index, ops.expand_dims(value, axis), features)
        return features

    def _active(self, x: Tensor) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """Return the index of the first active function, and the values and slopes of all k + 1."""
        position = (x + 1) * (self.intervals / 2)
        first = ops.clip(ops.floor(ops.stop_gradient(position)), 0, self.intervals - 1)
        local = position - first
        # Not a clip, whose gradient at a knot differs between backends.
        below, above = local < 0, local > 1
        inside = ops.where(below | above, ops.cast(above, x.dtype), local)
        values, slopes = [], []
        for coefficients in _pieces(self.degree):
            value, slope = coefficients[-1], 0.0
            for coefficient in coefficients[-2::-1]:
                value, slope = value * inside + coefficient, slope * inside + value
            values.append(value + slope * (local - inside))
            slopes.append(slope * (self.intervals / 2))
        # A NaN must still pick an interval, so that it shows in the result.
        return ops.clip(ops.cast(first, "int32"), 0, self.intervals - 1), values, slopes


def _mix(table: Tensor, first: Tensor, values: list[Tensor]) -> Tensor:
    """Return Σ_i values[i]·table[first + i]."""
    return sum(v[..., None] * ops.take(table, first + i, axis=0) for i, v in enumerate(values))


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
