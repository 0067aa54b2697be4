"""The fixed first step of every operator: scale the pressure, and perhaps project it."""

from typing import Any

from okantk import ops
from okantk.backend import keras
from okantk.config.blueprint import Blueprint
from okantk.interfaces.component import Tensor
from okantk.models.operator import constant


class PressureEncoder(keras.Layer):
    """Maps `(m, n)` absolute pressures to `(m, size)` features, whose root mean square is 1.

    They are the coordinates along `modes` principal components, or else the samples.
    """

    def __init__(self, blueprint: Blueprint, modes: int | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        points = blueprint.domain.points
        self.ambient_pressure = blueprint.equation.ambient_pressure
        self.size = modes or points
        self.scale = constant(self, "scale", (), 1.0)
        self.components = constant(self, "components", (points, modes)) if modes else None
        self.built = True

    def call(self, pressure: Tensor) -> Tensor:
        acoustic = pressure - self.ambient_pressure
        if self.components is not None:
            acoustic = ops.matmul(acoustic, self.components)
        return acoustic / self.scale
