"""The interface of a network architecture."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from okantk.interfaces.basis import Basis
from okantk.interfaces.component import Component

if TYPE_CHECKING:
    import keras


class Network(Component):
    """Builds a Keras model from sizes and a basis.

    A pointwise network maps `(rows, inputs)` to `(rows, outputs)` and serves as a branch or a
    trunk. One that sets `whole_waveform` maps `(rows, points, inputs)` to
    `(rows, points, outputs)` and is an operator by itself.

    Where the last layer is linear, name it `head`, and give it a `kernel` whose last axis is
    the output, and `features(x)`, which the flattened kernel multiplies. Strategies can then
    start it at zero or solve it by least squares. `okantk.layers` has such layers.
    """

    kind: ClassVar[str] = "network"
    whole_waveform: ClassVar[bool] = False
    default_basis: ClassVar[str | None] = None
    """The basis to use where none is named; None for a network that takes no basis."""

    @abstractmethod
    def build(self, shape: tuple[int, ...], outputs: int, basis: Basis | None) -> keras.Model:
        """Return a new model for inputs of `shape`, which leaves out the axis of rows.

        Import Keras in here rather than at the top of the module, to keep `validate` quick.
        """
