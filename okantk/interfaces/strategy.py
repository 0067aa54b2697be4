"""The interface of a way to train an operator."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from okantk.interfaces.component import Component

if TYPE_CHECKING:
    from okantk.config.blueprint import Architecture, Blueprint
    from okantk.data.dataset import Split
    from okantk.models import Operator
    from okantk.training import Session


class TrainingStrategy(Component):
    """Trains an operator on a dataset, as a sequence of stages run by a `Session`."""

    kind: ClassVar[str] = "strategy"

    def check(self, architecture: Architecture) -> None:
        """Raise `ValueError` if the architecture cannot be trained this way."""

    @abstractmethod
    def train(self, blueprint: Blueprint, data: Split, session: Session) -> Operator:
        """Return the trained operator. On resuming it runs again, and finished stages return."""
