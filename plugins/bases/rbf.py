"""Gaussian radial basis functions."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from okantk import Basis, Tensor, ops
from okantk.units import Count, Positive


class Rbf(Basis):
    """Gaussians exp(−((x − c)/width)²), with `size` centres evenly on [-extent, extent].

    The width defaults to the spacing of the centres. Each is lowered to vanish at x = 0, which
    a bias makes up for: otherwise the constant part swamps small inputs and slows training.
    """

    name: ClassVar[str] = "rbf"

    size: Annotated[Count, Field(ge=2, le=20_000)] = 6
    extent: Positive = 2.0
    width: Positive | None = None

    def expand(self, x: Tensor) -> Tensor:
        width = self.width or 2 * self.extent / (self.size - 1)
        centres = np.linspace(-self.extent, self.extent, self.size) / width
        distance = (x / width)[..., None] - ops.convert_to_tensor(centres, x.dtype)
        return ops.exp(-distance * distance) - ops.convert_to_tensor(np.exp(-(centres**2)), x.dtype)
