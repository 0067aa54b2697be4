"""The layers of the Fourier neural operator, and those that the other operators share with it.

Inside an operator, a field is `(points, rows, channels)`. In that order both a transform along
the points and a map of the channels are one matrix product with no transpose, which XLA runs
much faster on a CPU than an FFT or a convolution.
"""

from __future__ import annotations

from collections.abc import Callable
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from okantk import Tensor
from okantk.backend import keras

if TYPE_CHECKING:
    from .fno import Fno

ops = keras.ops
Shape = tuple[Any, ...]


def fit_patch(patch: int, points: int) -> int:
    """Shrink a patch until `points` make 16 tokens, so that there is a grid left to work on."""
    return min(patch, max(points // 16, 1))


def to_field(waveforms: Tensor, patch: int = 1, multiple: int = 1) -> Tensor:
    """Turn `(rows, points, channels)` into `(tokens, rows, patch * channels)`.

    Zeros are appended until the number of tokens is a whole `multiple`.
    """
    _, points, channels = waveforms.shape
    if extra := -points % (patch * multiple):
        waveforms = ops.pad(waveforms, ((0, 0), (0, extra), (0, 0)))
    tokens = ops.reshape(waveforms, (-1, (points + extra) // patch, patch * channels))
    return ops.transpose(tokens, (1, 0, 2))


def to_waveforms(field: Tensor, points: int, patch: int = 1) -> Tensor:
    """Undo `to_field`, keeping the first `points`."""
    tokens, _, channels = field.shape
    rows = ops.transpose(field, (1, 0, 2))
    return ops.reshape(rows, (-1, tokens * patch, channels // patch))[:, :points]


def along_points(matrix: np.ndarray, field: Tensor) -> Tensor:
    """Apply a constant `(new points, points)` matrix to a field."""
    points, _, channels = field.shape
    product = ops.matmul(ops.cast(matrix, field.dtype), ops.reshape(field, (points, -1)))
    return ops.reshape(product, (len(matrix), -1, channels))


class Pointwise(keras.layers.Dense):
    """A dense layer on the channels of a field."""

    def call(self, field: Tensor) -> Tensor:
        # On three axes TensorFlow would form the kernel's gradient for each point, then sum.
        points, _, channels = field.shape
        flat = super().call(ops.reshape(field, (-1, channels)))
        return ops.reshape(flat, (points, -1, self.units))


class SpectralConvolution(keras.layers.Layer):
    """F⁻¹(R · F v) on the lowest `modes` of a field padded with zeros to `period` points.

    `kernel` is `(modes, channels, 2 * channels)`: the real part of R, then the imaginary part.
    """

    def __init__(self, modes: int, period: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.modes, self.period = min(modes, period // 2 + 1), period

    def build(self, shape: Shape) -> None:
        points, _, channels = shape
        mode = np.arange(self.modes)
        angle = 2 * np.pi / self.period * np.outer(mode, np.arange(points))
        # Every mode but the mean and the Nyquist mode also stands for its conjugate.
        share = np.where(2 * mode % self.period == 0, 1, 2)[:, None] / self.period
        waves = np.stack([np.cos(angle), -np.sin(angle)])
        self.analysis = waves.reshape(-1, points).astype("float32")
        self.synthesis = (share * waves).reshape(-1, points).T.astype("float32", order="C")
        self.kernel = self.add_weight(
            name="kernel",
            shape=(self.modes, channels, 2 * channels),
            initializer=keras.initializers.RandomNormal(stddev=1 / channels),
        )

    def call(self, field: Tensor) -> Tensor:
        real, imaginary = ops.split(along_points(self.analysis, field), 2, axis=0)
        rr, ri = ops.split(ops.matmul(real, self.kernel), 2, axis=2)
        ir, ii = ops.split(ops.matmul(imaginary, self.kernel), 2, axis=2)
        return along_points(self.synthesis, ops.concatenate([rr - ii, ri + ir], axis=0))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


def kernel_operator(
    waveforms: Tensor,
    integral: Callable[[], keras.layers.Layer],
    *,
    width: int,
    depth: int,
    projection: int,
    patch: int,
    outputs: int,
) -> Tensor:
    """Lift, apply v ← σ(W v + K v) `depth` times, and project (Li et al. 2020).

    `integral` makes a new K. The last layer has no σ, since the projection follows.
    """
    field = Pointwise(width)(to_field(waveforms, patch))
    for remaining in reversed(range(depth)):
        field = Pointwise(width)(field) + integral()(field)
        if remaining:
            field = ops.gelu(field)
    field = Pointwise(patch * outputs)(ops.gelu(Pointwise(projection)(field)))
    return to_waveforms(field, waveforms.shape[1], patch)


def build_fno(options: Fno, points: int, channels: int, outputs: int) -> keras.Model:
    """Return a model from `(rows, points, channels)` to `(rows, points, outputs)`."""
    patch = fit_patch(options.patch, points)
    period = round(ceil(points / patch) * (1 + options.padding))
    waveforms = keras.Input((points, channels))
    result = kernel_operator(
        waveforms,
        lambda: SpectralConvolution(options.modes, period),
        width=options.width,
        depth=options.depth,
        projection=options.projection,
        patch=patch,
        outputs=outputs,
    )
    return keras.Model(waveforms, result, name=options.name)
