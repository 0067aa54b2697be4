"""An operator that is one network over the whole waveform, such as an FNO."""

from typing import Any

from okantk import ops
from okantk.backend import keras
from okantk.config.blueprint import Blueprint
from okantk.interfaces.component import Tensor
from okantk.models.encoder import PressureEncoder
from okantk.models.operator import Operator, scaled_radius


@keras.saving.register_keras_serializable("okantk")
class WaveformOperator(Operator):
    """Gives its network the scaled pressure, the time and, if it varies, R0 as channels."""

    batch_rows = 32

    def __init__(self, blueprint: Blueprint, **kwargs: Any) -> None:
        super().__init__(blueprint, **kwargs)
        if (part := blueprint.architecture.operator) is None:
            raise ValueError("A WaveformOperator needs an operator network.")
        domain = blueprint.domain
        self.encoder = PressureEncoder(blueprint, None)
        self.network = part.build((domain.points, 2 + domain.initial_radius.varies), 1)

    def encode(self, pressure: Tensor) -> Tensor:
        return self.encoder(pressure)

    def deviation(self, features: Tensor, initial_radius: Tensor) -> Tensor:
        domain, zeros = self.blueprint.domain, ops.zeros_like(features)
        time = ops.convert_to_tensor(2 * domain.time / domain.duration - 1, self.compute_dtype)
        channels = [features, zeros + time]
        if domain.initial_radius.varies:
            channels.append(zeros + scaled_radius(initial_radius, domain.initial_radius)[:, None])
        return self.network(ops.stack(channels, -1))[..., 0] * self.output_scale

    def deviation_on_grid(self, features: Tensor, radii: Tensor) -> Tensor:
        (rows, points), count = features.shape, radii.shape[0]
        flat = self.deviation(ops.repeat(features, count, 0), ops.tile(radii, (rows,)))
        return ops.reshape(flat, (rows, count, points))
