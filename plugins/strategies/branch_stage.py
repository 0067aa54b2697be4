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
    fit_encoder,
    leading_modes,
    least_squares,
    load_encoder,
    relative_weights,
    rms,
)

from .orthonormal import OrthonormalBasis
from .two_step import TwoStep

_REWEIGHTINGS = 4
_EXACT = 3e-6  # Of R0: a smaller error earns a drive no further weight.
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
    measured, encoding = fit_encoder(blueprint, data.training, session)
    degree, modes = options.skip_degree, encoding["pressure_modes"]
    if degree is not None and modes is not None:
        degree = min(degree, max(0, len(data.training) // (_ROWS_PER_TERM * modes) - 1))

    def assemble(core: np.ndarray, width: int, direct_skip: bool) -> DeepOperator:
        layout = Layout(
            **encoding,
            trunk_modes=trunk.size,
            width=width,
            skip_degree=degree,
            fixed_trunk=True,
            direct_skip=direct_skip,
        )
        operator = DeepOperator(blueprint, layout)
        load_encoder(operator.encoder, measured)
        operator.trunk.set_weights(trunk.get_weights())
        operator.core.assign(core)
        for weight in operator.branch.layers[-1].trainable_weights:
            if weight.name in ("kernel", "bias", "shortcut"):
                weight.assign(ops.zeros(weight.shape))
        return operator

    operator = assemble(basis.core, len(basis.core), direct_skip=False)
    features = [encode_all(operator, dataset) for dataset in data]
    remainders = [basis.training, basis.validation]
    if (skip := operator.skip) is not None:
        solved = session.once("skip path", lambda: _solve_skip(skip, features[0], basis.training))
        _assign(skip, solved)
        remainders = [r - np.asarray(skip(x)) for r, x in zip(remainders, features, strict=True)]
        if options.branch_width and options.branch_width < min(remainders[0].shape):
            width = options.branch_width
            kept = session.once("branch modes", lambda: _main_directions(remainders[0], width))
            directions = kept["directions"]
            core = np.vstack([directions.T, solved.pop("kernel")]) @ basis.core
            operator = assemble(core, directions.shape[1], direct_skip=True)
            _assign(operator.skip, solved)
            remainders = [remainder @ directions for remainder in remainders]
    session.fit("branch", options.branch, _objective(options, operator, features, remainders, data))
    return operator


def _assign(skip: SkipPath | None, values: dict[str, np.ndarray]) -> None:
    for name, value in values.items():
        getattr(skip, name).assign(value)


def _main_directions(remainder: np.ndarray, count: int) -> dict[str, np.ndarray]:
    """Return the leading singular vectors, with small and large rows weighted nearly alike."""
    weights = (np.linalg.norm(remainder, axis=1, keepdims=True) + 1e-6) ** -0.75
    vectors = np.linalg.eigh((remainder * weights).T.astype(float) @ (remainder * weights))[1]
    return {"directions": vectors[:, : -count - 1 : -1].astype("float32")}


def _solve_skip(skip: SkipPath, features: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Fit the skip path by iteratively reweighted least squares.

    A path with a gain minimises about the sum of the errors' logarithms, so the drives that it
    cannot follow cost the others nothing. A plain linear one follows none, and minimises `norm`.
    """
    misses = np.linalg.norm(targets, axis=1)

    def reweighted(terms: np.ndarray) -> np.ndarray:
        nonlocal misses
        for _ in range(_REWEIGHTINGS):
            by_norm = relative_weights(misses) / (misses + 1e-5)
            kernel = least_squares(
                terms, targets, (misses + _EXACT) ** -2 if skip.degree else by_norm
            )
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
    _assign(skip, solved)
    return {**solved, "kernel": reweighted(np.asarray(skip.terms(features)))}


def _objective(
    options: TwoStep,
    operator: DeepOperator,
    features: list[np.ndarray],
    remainders: list[np.ndarray],
    data: Split,
) -> Objective:
    radii = data.training.initial_radius
    physics = options.physics and PhysicsLoss(operator.blueprint, options.physics, radii)

    def rows(dataset: Dataset, features: np.ndarray, remainder: np.ndarray) -> dict[str, Tensor]:
        arrays = {
            "inputs": np.asarray(operator.branch_inputs(ops.convert_to_tensor(features))),
            "remainder": remainder,
            "weights": relative_weights(np.linalg.norm(remainder, axis=1)),
        }
        if physics:
            known = 0 * remainder if operator.skip is None else operator.skip(features)
            arrays |= {"known": np.asarray(known), **physics.rows(dataset)}
        return arrays

    def loss(batch: dict[str, Tensor]) -> Tensor:
        predicted = operator.remainder(batch["inputs"])
        squares = ops.sum(ops.square(predicted - batch["remainder"]), -1)
        value = data_loss(options.loss, squares, batch["weights"])
        if not physics:
            return value
        coefficients = operator.join(predicted, batch["known"])
        whole = operator.decode_on_grid(coefficients, batch["radii"], batch["modes"])
        return physics(value, whole, batch)

    training, validation = map(rows, data, features, remainders)
    operator.coefficient_scale.assign(
        np.full(operator.layout.width, 3 * rms(training["remainder"]))
    )
    shared = {"radii": radii.astype("float32"), "modes": np.asarray(operator.trunk.modes(radii))}
    return Objective(operator.branch.trainable_variables, loss, training, validation, shared)
