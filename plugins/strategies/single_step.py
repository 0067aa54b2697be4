"""Train every weight at once."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal

from okantk import Architecture, Blueprint, Physics, Split, Stage, TrainingStrategy

if TYPE_CHECKING:
    from okantk.models import Operator
    from okantk.training import Session


class SingleStep(TrainingStrategy):
    """Gradient descent on the whole operator, with or without the physics loss.

    `softplus` keeps a branch-and-trunk model's radius positive (section 4.1 of the paper).
    """

    name: ClassVar[str] = "single_step"

    fit: Stage
    loss: Literal["norm", "mse"] = "norm"
    physics: Physics | None = None
    softplus: bool = False

    def check(self, architecture: Architecture) -> None:
        if self.softplus and architecture.operator:
            raise ValueError("training.softplus applies to a model with a branch and a trunk")
        if architecture.window and (self.softplus or self.physics):
            raise ValueError("training: softplus and physics apply to a model without a window")

    def train(self, blueprint: Blueprint, data: Split, session: Session) -> Operator:
        from .joint_descent import train_whole

        return train_whole(self, blueprint, data, session)
