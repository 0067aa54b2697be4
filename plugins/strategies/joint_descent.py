"""The stage of single-step training."""

from typing import Any

import numpy as np

from okantk import Blueprint, Dataset, Split, Tensor, ops
from okantk.models import DeepOperator, Layout, Operator, WaveformOperator
from okantk.training import (
    Objective,
    PhysicsLoss,
    Session,
    data_loss,
    encode_all,
    fit_encoder,
    load_encoder,
    relative_weights,
    rms,
)

from .single_step import SingleStep


def train_whole(
    options: SingleStep, blueprint: Blueprint, data: Split, session: Session
) -> Operator:
    """Build the operator, scale it to the data, and fit all its trainable weights."""
    measured, encoding = fit_encoder(blueprint, data.training, session)
    if blueprint.architecture.operator:
        operator: Operator = WaveformOperator(blueprint)
    else:
        operator = _deep_operator(blueprint, encoding, options.softplus)
    load_encoder(operator.encoder, measured)
    operator.output_scale.assign(rms(data.training.sizes()))
    radii = data.training.initial_radius
    physics = options.physics and PhysicsLoss(blueprint, options.physics, radii)

    def rows(dataset: Dataset) -> dict[str, np.ndarray]:
        return {
            "features": encode_all(operator, dataset),
            "deviation": dataset.deviation,
            "weights": relative_weights(dataset.sizes()),
            **({"own": dataset.initial_radius[:, 0].astype("float32")} if radii.ndim > 1 else {}),
            **(physics.rows(dataset) if physics else {}),
        }

    def loss(batch: dict[str, Tensor]) -> Tensor:
        if "own" in batch:
            predicted = operator.deviation(batch["features"], batch["own"])[:, None]
        else:
            predicted = operator.deviation_on_grid(batch["features"], batch["radii"])
        squares = ops.mean(ops.square(predicted - batch["deviation"]), -1)
        value = data_loss(options.loss, squares, batch["weights"])
        return physics(value, predicted, batch) if physics else value

    training, validation = map(rows, data)
    shared = {"radii": radii.astype("float32")}
    objective = Objective(operator.trainable_variables, loss, training, validation, shared)
    session.fit("operator", options.fit, objective)
    return operator


def _deep_operator(blueprint: Blueprint, encoding: dict[str, Any], softplus: bool) -> Operator:
    width = blueprint.architecture.width
    layout = Layout(**encoding, trunk_modes=width, width=width, softplus=softplus)
    operator = DeepOperator(blueprint, layout)
    # Each function starts as one mode at every radius, and their sum as a quantity of order 1.
    operator.core.assign(np.tile(np.eye(width), (1, operator.trunk.radial_size)))
    operator.coefficient_scale.assign(np.full(width, width**-0.5))
    return operator
