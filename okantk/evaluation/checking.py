"""Checked prediction: the network where it can be trusted, and the solver elsewhere."""

from dataclasses import dataclass

import numpy as np

from okantk import limits
from okantk.batching import for_each
from okantk.config.blueprint import Calibration
from okantk.data.design import Cases
from okantk.data.trained_range import drives_in_range, radii_in_range
from okantk.evaluation.inference import batches, resample
from okantk.evaluation.metrics import compare
from okantk.models import Operator
from okantk.physics.drives import Drive, Sampled
from okantk.physics.error_estimate import LEAST_POINTS, can_estimate, estimate_error

_MARGIN = 1.25
_MEANINGFUL = 0.01  # An estimate above this is refused at any tolerance, so is not calibrated.


@dataclass(frozen=True)
class Attempt:
    """The network's radius, `(m, n)`, and a bound on its relative L2 error, `(m,)`.

    The bound is inf where the query is not `in_range`, and the radius is then undefined.
    """

    radius: np.ndarray
    bound: np.ndarray
    in_range: np.ndarray


def attempt(
    model: Operator,
    drive: Drive,
    rows: np.ndarray,
    radius: np.ndarray,
    time: np.ndarray,
    rate: bool = False,
) -> Attempt:
    """Run the network on the queries in its range. With `rate`, return Ṙ in place of R."""
    equation, domain = model.blueprint.equation, model.blueprint.domain
    count, elapsed = len(radius), time - drive.start
    found = Attempt(np.empty((count, len(time))), np.full(count, np.inf), np.zeros(count, bool))
    fits = elapsed[-1] <= limits.NETWORK_POINTS * model.spacing
    grid = model.grid_for(elapsed[-1]) if fits else None
    if grid is None or not can_estimate(equation):
        return found
    # The grid's last time may fall just past the end of a sampled drive, and is extrapolated.
    given = int(np.searchsorted(grid, drive.stop - drive.start + 1e-3 * grid[1]))
    if given < max(len(grid) - 1, LEAST_POINTS):
        return found
    calibration = model.calibration or Calibration()
    # The estimate is a mean over the grid, and a query may ask for just the worst part of it.
    share = np.sqrt(len(grid) / min(len(time), np.ptp(elapsed) / grid[1] + 1, len(grid)))

    def attempt_batch(batch: np.ndarray) -> None:
        waves = drive[rows[batch]]
        pressure = waves.sample(drive.start + grid[:given], equation.ambient_pressure)
        if given < len(grid):
            beyond = Sampled(grid[:given][-8:], pressure[:, -8:]).sample(grid[given:], 0.0)
            pressure = np.column_stack([pressure, beyond])
        inside = drives_in_range(
            domain, waves, drive.start + grid, pressure, equation.ambient_pressure
        )
        if not inside.any():
            return
        batch, pressure = batch[inside], pressure.astype("float32")[inside]
        guess = model.radius(pressure, radius[batch])
        estimate = estimate_error(equation, guess, pressure, radius[batch], grid[1])
        bound = share * (calibration.factor * estimate + calibration.floor)
        found.bound[batch] = np.where(estimate < _MEANINGFUL, bound, np.inf)
        found.in_range[batch] = True
        found.radius[batch] = resample(grid, guess, elapsed, rate)

    candidates = np.flatnonzero(radii_in_range(domain.initial_radius, radius))
    for_each(attempt_batch, [candidates[b] for b in batches(model, radius[candidates], len(grid))])
    return found


def calibrate(model: Operator, cases: Cases) -> Calibration | None:
    """Find the factor and the floor with which the estimate bounds each held-out case's error."""
    equation = model.blueprint.equation
    if not can_estimate(equation):
        return None
    held = compare([model], cases, model.time)
    pressure = held.cases.drive.sample(model.time, equation.ambient_pressure)
    estimate = estimate_error(
        equation, held.guess, pressure, held.cases.initial_radius, model.spacing
    )
    usable = estimate < _MEANINGFUL
    if not usable.any():
        return None
    error, estimate = held.errors["radius"][usable] / 100, estimate[usable]
    # The floor is the estimator's own noise; the factor covers what linearising misses.
    floor = max(np.quantile(error - 2 * estimate, 0.99), 0) + 1e-6
    factor = max(np.max((error - floor) / (estimate + 1e-12)), 1)
    return Calibration(factor=_MARGIN * factor, floor=_MARGIN * floor)
