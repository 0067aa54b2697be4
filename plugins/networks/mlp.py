"""The multilayer perceptron."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from okantk import Basis

from .layered import Layered

if TYPE_CHECKING:
    import keras


class Mlp(Layered):
    """Dense layers, with an activation that is a learned mixture of the basis's features."""

    name: ClassVar[str] = "mlp"
    default_basis: ClassVar[str | None] = "activation"

    def layers(self, outputs: int, basis: Basis) -> list[keras.Layer]:
        from .mlp_layers import Linear, MixedActivation

        pairs = [(Linear(units), MixedActivation(basis)) for units in self.hidden]
        return [*(layer for pair in pairs for layer in pair), Linear(outputs)]
