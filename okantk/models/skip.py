"""The path around the branch network that least squares can solve."""

from typing import Any

from okantk import ops
from okantk.backend import keras
from okantk.interfaces.component import Tensor
from okantk.models.operator import constant

_LEADING = 8


class SkipPath(keras.Layer):
    """A linear response, with a gain that depends on how hard the bubble is driven.

    It maps features x, `(m, inputs)`, to Σ_q T_q(s)·x·kernel_q, where T_q are the Chebyshev
    polynomials up to `degree`, and s is the leading component of the purely linear response.
    For a bubble s measures the slow, free oscillation, which modulates the driven ripple.
    Degree 0 is a plain linear map. A `direct` path has no kernel, and returns the terms.
    """

    def __init__(
        self, inputs: int, outputs: int, degree: int, direct: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.degree, self.size = degree, (degree + 1) * inputs
        self.leading = min(_LEADING, inputs, outputs)
        self.directions = constant(self, "directions", (inputs, self.leading))
        self.centre = constant(self, "centre", (self.leading,))
        self.gain_range = constant(self, "gain_range", (2,))
        self.kernel = None if direct else constant(self, "kernel", (self.size, outputs))
        self.built = True

    def coordinates(self, features: Tensor) -> Tensor:
        """Return the leading components of the linear response, standardised."""
        return ops.matmul(features, self.directions) - self.centre

    def terms(self, features: Tensor) -> Tensor:
        """Return what the kernel multiplies."""
        middle, half_width = self.gain_range[0], self.gain_range[1]
        gain = (self.coordinates(features)[:, :1] - middle) / half_width
        polynomials = [ops.ones_like(gain), gain]
        while len(polynomials) <= self.degree:
            polynomials.append(2 * gain * polynomials[-1] - polynomials[-2])
        return ops.concatenate([features * p for p in polynomials[: self.degree + 1]], -1)

    def call(self, features: Tensor) -> Tensor:
        terms = self.terms(features)
        return terms if self.kernel is None else ops.matmul(terms, self.kernel)
