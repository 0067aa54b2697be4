"""Train the trunk, make it orthonormal, then train the branch (Lee and Shin, 2024)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from okantk import Architecture, Blueprint, Dataset, Physics, Split, Stage, TrainingStrategy
from okantk.units import Positive, Whole

if TYPE_CHECKING:
    from okantk.models import Operator
    from okantk.training import Session


class TrunkStage(Stage):
    """Gradient descent on the paper's Eq. 7, ‖R − A Tᵀ‖².

    The `coefficients` A are `learned` along with the trunk, as in the paper, or `solved` by
    least squares at each step. The grid starts coarse and is doubled `refinements` times.
    Each doubling moves the grids to cover the values that reach them; with `grid_update`, they
    move before every phase.
    """

    coefficients: Literal["solved", "learned"] = "solved"
    refinements: Annotated[Whole, Field(le=10)] = 0
    grid_update: bool = False


class TwoStep(TrainingStrategy):
    """The trunk first, then the branch on the trunk's orthonormal basis (SVD or QR).

    Without a `trunk` stage, the trunk's last layer is fitted by least squares to the data's
    singular vectors, as many as leave an error of `tolerance`·R0 in a typical trajectory.
    `skip_degree` is that of the least-squares path around the branch; null leaves it out.
    With `branch_width`, the branch gives only that many leading components of what that path
    misses, and the path is folded into the trunk: training and prediction are then faster.
    """

    name: ClassVar[str] = "two_step"

    trunk: TrunkStage | None = None
    branch: Stage
    decomposition: Literal["svd", "qr"] = "svd"
    tolerance: Positive = 1e-6
    skip_degree: Annotated[Whole, Field(le=12)] | None = 4
    branch_width: Annotated[Whole, Field(ge=8)] | None = None
    loss: Literal["norm", "mse"] = "norm"
    physics: Physics | None = None

    def check(self, architecture: Architecture) -> None:
        if architecture.operator:
            raise ValueError(f"training: {self.name} needs a branch and a trunk; use single_step")
        if architecture.window and self.physics:
            raise ValueError("training.physics applies to a model without a window")
        if self.branch_width and (architecture.window or self.skip_degree is None):
            raise ValueError("training.branch_width needs a skip path, and no model.window")
        if self.skip_degree is not None and not architecture.project_pressure:
            raise ValueError("training.skip_degree must be null without model.project_pressure")

    def curriculum(self, dataset: Dataset) -> dict[str, np.ndarray]:
        """Name the phases of the trunk's descent, each with a weight for every waveform."""
        return {"trunk": np.ones(len(dataset))}

    def train(self, blueprint: Blueprint, data: Split, session: Session) -> Operator:
        from .branch_stage import train_branch
        from .orthonormal import orthonormalise
        from .trunk_stage import train_trunk

        trunk = train_trunk(self, blueprint, data, session)
        basis = orthonormalise(self, trunk, blueprint.architecture.width, data, session)
        return train_branch(self, blueprint, trunk, basis, data, session)
