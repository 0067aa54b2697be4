"""Step two of two: fit the branch to the coefficients of the orthonormal basis."""

import numpy as np

from okantk import Blueprint, Dataset, Split, Tensor, ops
from okantk.models import DeepOperator, Layout, SkipPath, TrunkFunctions
from okantk.training import (
    Objective,
    PhysicsLoss,
    Session,
    data_loss,
    encode_all,
    leading_modes,
    least_squares,
    load_encoder,
    measure_pressure,
    relative_weights,
    rms,
)

from .orthonormal import OrthonormalBasis
from .two_step import TwoStep

_REWEIGHTINGS = 4
_ROWS_PER_TERM = 2  # The skip path's degree is lowered until it has this much data.


def train_branch(
    options: TwoStep,
    blueprint: Blueprint,
    trunk: TrunkFunctions,
    basis: OrthonormalBasis,
    data: Split,
    session: Session,
) -> DeepOperator:
    """Assemble the operator, solve its skip path, and let the branch learn what remains."""
    measured = session.once("pressure modes", lambda: measure_pressure(blueprint, data.training))
    modes = measured["components"].shape[1] if "components" in measured else None
    degree = options.skip_degree
    if degree is not None and modes is not None:
        degree = min(degree, max(0, len(data.training) // (_ROWS_PER_TERM * modes) - 1))
    layout = Layout(
        pressure_modes=modes,
        trunk_modes=trunk.size,
        width=len(basis.core),
        skip_degree=degree,
        fixed_trunk=True,
    )
    operator = DeepOperator(blueprint, layout)
    load_encoder(operator.encoder, measured)
    operator.trunk.set_weights(trunk.get_weights())
    operator.core.assign(basis.core)
    for weight in operator.branch.layers[-1].trainable_weights:
        if weight.name in ("kernel", "bias", "shortcut"):
            weight.assign(ops.zeros(weight.shape))
    if (skip := operator.skip) is not None:
        features = encode_all(operator, data.training)
        solved = session.once("skip path", lambda: _solve_skip(skip, features, basis.training))
        for name, value in solved.items():
            getattr(skip, name).assign(value)
    session.fit("branch", options.branch, _objective(options, operator, basis, data))
    return operator


def _solve_skip(skip: SkipPath, features: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Minimise the `norm` loss over the skip path, by iteratively reweighted least squares."""
    misses = np.linalg.norm(targets, axis=1)

    def reweighted(terms: np.ndarray) -> np.ndarray:
        nonlocal misses
        for _ in range(_REWEIGHTINGS):
            kernel = least_squares(terms, targets, relative_weights(misses) / (misses + 1e-5))
            misses = np.linalg.norm(terms @ kernel.astype("float32") - targets, axis=1)
        return kernel

    linear = reweighted(features)
    leading = leading_modes(features @ linear, skip.leading, 0.0)[0]
    directions = np.zeros(skip.directions.shape)
    directions[:, : leading.shape[1]] = linear @ leading
    spread = np.std(features @ directions, axis=0)
    # A component far weaker than the first is rounding error, and is not blown up.
    directions /= np.maximum(spread, 1e-5 * spread.max() or 1.0)
    coordinates = features @ directions
    centre = coordinates.mean(0)
    low, high = np.quantile(coordinates[:, 0] - centre[0], [0, 1])
    solved = {
        "directions": directions,
        "centre": centre,
        "gain_range": np.array([(high + low) / 2, (high - low) / 2 or 1.0]),
    }
    for name, value in solved.items():
        getattr(skip, name).assign(value)
    return {**solved, "kernel": reweighted(np.asarray(skip.terms(features)))}


def _objective(
    options: TwoStep, operator: DeepOperator, basis: OrthonormalBasis, data: Split
) -> Objective:
    radii = data.training.initial_radius
    physics = options.physics and PhysicsLoss(operator.blueprint, options.physics, radii)

    def rows(dataset: Dataset, targets: np.ndarray) -> dict[str, np.ndarray]:
        features = encode_all(operator, dataset)
        known = np.zeros_like(targets) if operator.skip is None else operator.skip(features)
        remainder = targets - np.asarray(known)
        return {
            "inputs": np.asarray(operator.branch_inputs(ops.convert_to_tensor(features))),
            "remainder": remainder,
            "weights": relative_weights(np.linalg.norm(remainder, axis=1)),
            **({"known": np.asarray(known), **physics.rows(dataset)} if physics else {}),
        }

    def loss(batch: dict[str, Tensor]) -> Tensor:
        predicted = operator.remainder(batch["inputs"])
        squares = ops.sum(ops.square(predicted - batch["remainder"]), -1)
        value = data_loss(options.loss, squares, batch["weights"])
        if not physics:
            return value
        whole = operator.decode_on_grid(predicted + batch["known"], batch["radii"], batch["modes"])
        return physics(value, whole, batch)

    training, validation = map(rows, data, (basis.training, basis.validation))
    operator.coefficient_scale.assign(np.full(len(basis.core), 3 * rms(training["remainder"])))
    shared = {"radii": radii.astype("float32"), "modes": np.asarray(operator.trunk.modes(radii))}
    return Objective(operator.branch.trainable_variables, loss, training, validation, shared)
