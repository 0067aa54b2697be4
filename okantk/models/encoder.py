"""The fixed first step of every operator: scale the pressure, and perhaps project it."""

from typing import Any

from okantk import ops
from okantk.backend import keras
from okantk.config.blueprint import Blueprint
from okantk.interfaces.component import Tensor
from okantk.models.operator import constant


class PressureEncoder(keras.Layer):
    """Maps `(m, n)` absolute pressures to `(m, size)` features, whose root mean square is 1.

    They are the coordinates along `modes` principal components, or else the samples. With
    `blocks`, each block of that many samples is first reduced to that many numbers, which a
    band-limited waveform allows, and which makes the projection several times cheaper.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        modes: int | None,
        blocks: tuple[int, int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        points = blueprint.domain.points
        self.ambient_pressure = blueprint.ambient_pressure
        self.size = modes or points
        self.scale = constant(self, "scale", (), 1.0)
        self.reduced = points // blocks[0] * blocks[1] if blocks else points
        self.components = constant(self, "components", (self.reduced, modes)) if modes else None
        self.block_basis = constant(self, "block_basis", blocks) if blocks else None
        self.built = True

    def call(self, pressure: Tensor) -> Tensor:
        acoustic = pressure - self.ambient_pressure
        if self.block_basis is not None:
            blocks = ops.reshape(acoustic, (-1, self.block_basis.shape[0]))
            acoustic = ops.reshape(ops.matmul(blocks, self.block_basis), (-1, self.reduced))
        if self.components is not None:
            acoustic = ops.matmul(acoustic, self.components)
        return acoustic / self.scale
