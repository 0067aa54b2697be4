"""What all operators share: their inputs, their output and their stored configuration."""

import math
from typing import Any, Self

import numpy as np

from okantk import backend, ops
from okantk.backend import keras
from okantk.batching import in_batches
from okantk.config.blueprint import Blueprint, Calibration
from okantk.config.domain import Radii
from okantk.errors import OkantkError
from okantk.files import check_version
from okantk.interfaces.component import Tensor

FORMAT_VERSION = 1


class Operator(keras.Model):
    """Maps `{"pressure": (m, n) Pa, "initial_radius": (m,) m}` to the radius, `(m, n)` m.

    The pressure is absolute, on the times `self.time`. This is the bare network: it does not
    check its answers, as `okantk.predict` does.
    """

    batch_rows = 512
    """How many waveforms `predict` takes at once."""

    def __init__(
        self, blueprint: Blueprint, calibration: dict | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.blueprint = blueprint
        self.calibration = None if calibration is None else Calibration(**calibration)
        self._compiled_radius: Any = None
        self.output_scale = constant(self, "output_scale", (), 1.0)
        self.built = True

    @property
    def time(self) -> np.ndarray:
        """The `(n,)` times of the pressure and of the radius, in s."""
        return self.blueprint.domain.time

    @property
    def spacing(self) -> float:
        """The time between samples, in s."""
        return float(self.time[1])

    def grid_for(self, duration: float) -> np.ndarray | None:
        """Return the times to run on so as to cover `duration`, or None if the model cannot."""
        return self.time if duration <= self.blueprint.domain.duration * (1 + 1e-6) else None

    def encode(self, pressure: Tensor) -> Tensor:
        """Return the fixed features of `(m, n)` pressures, which training computes once."""
        raise NotImplementedError

    def deviation(self, features: Tensor, initial_radius: Tensor) -> Tensor:
        """Return R/R0 − 1, `(m, n)`, for `(m,)` radii."""
        raise NotImplementedError

    def deviation_on_grid(self, features: Tensor, radii: Tensor) -> Tensor:
        """Return R/R0 − 1, `(m, k, n)`, for each waveform at each of `(k,)` radii."""
        raise NotImplementedError

    def call(self, inputs: dict[str, Tensor]) -> Tensor:
        pressure, radius = self._unpack(inputs)
        return radius[:, None] * (1 + self.deviation(self.encode(pressure), radius))

    def _unpack(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        if not isinstance(inputs, dict) or not {"pressure", "initial_radius"} <= set(inputs):
            raise OkantkError("Expected a dict with the keys 'pressure' and 'initial_radius'.")
        pressure, radius = (
            ops.cast(inputs[key], self.compute_dtype) for key in ("pressure", "initial_radius")
        )
        self._require_points(tuple(pressure.shape))
        return pressure, ops.reshape(radius, (-1,)) + ops.zeros_like(pressure[:, 0])

    def compute_output_shape(self, input_shape: dict[str, Any]) -> tuple[int | None, int]:
        return input_shape["pressure"][0], self.blueprint.domain.points

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """`keras.Model.predict`, with a default batch that is large enough to be fast."""
        if isinstance(x, dict) and "pressure" in x:
            self._require_points(np.shape(x["pressure"]))  # A traced `call` may not see it.
            batch_size = batch_size or self.batch_rows
            if isinstance(x["pressure"], np.ndarray):  # Keras would copy it all in float64 first.
                x = {**x, "pressure": x["pressure"].astype(self.compute_dtype, copy=False)}
        return super().predict(x, batch_size, *args, **kwargs)

    def radius(self, pressure: np.ndarray, initial_radius: np.ndarray) -> np.ndarray:
        """Return the radius for NumPy arrays, compiled, and without the overheads of `predict`."""
        if self._compiled_radius is None:
            compiled = backend.jit(backend.pure(self._radius, self.weights))
            self._compiled_radius = lambda *batch: compiled(backend.values_of(self.weights), *batch)
        return in_batches(self._compiled_radius, (pressure, initial_radius), self.batch_rows)

    def _radius(self, pressure: Tensor, initial_radius: Tensor) -> Tensor:
        return self.call({"pressure": pressure, "initial_radius": initial_radius})

    def get_config(self) -> dict[str, Any]:
        # Plain data alone: components are found by name among the plugins, never imported.
        return {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            "blueprint": self.blueprint.model_dump(mode="json"),
            "calibration": self.calibration and self.calibration.model_dump(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        options = dict(config)
        check_version("The model", options.pop("format_version"), FORMAT_VERSION)
        return cls(Blueprint.model_validate(options.pop("blueprint")), **options)

    def _require_points(self, shape: tuple[int | None, ...]) -> None:
        points = self.blueprint.domain.points
        if len(shape) != 2 or shape[1] not in (points, None):
            raise OkantkError(
                f"Expected pressure of shape (m, {points}), on model.time; received {shape}."
            )


def constant(layer: keras.Layer, name: str, shape: tuple[int, ...], value: float = 0.0) -> Any:
    """Add a weight that is set from the data, and that gradient descent leaves alone."""
    initializer = keras.initializers.Constant(value)
    return layer.add_weight(name=name, shape=shape, initializer=initializer, trainable=False)


def scaled_radius(radius: Tensor, radii: Radii) -> Tensor:
    """Map the range of radii onto [-1, 1], by logarithm."""
    low, high = radii.values[0], radii.values[-1]
    return ops.log(radius / math.sqrt(low * high)) * (2 / math.log(high / low))
