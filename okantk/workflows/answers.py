"""Answer a query by the solver, or by a network with the solver behind it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from okantk.errors import OutOfRangeError, SimulationError
from okantk.interfaces.equation import Equation
from okantk.physics.solver import MAX_STEPS, TOLERANCE, Solution, solve
from okantk.physics.trajectories import Motion, Query, Trajectories, extremes_of

if TYPE_CHECKING:
    from okantk.models import Operator

_FINER = 4  # A network's extremes are sought on a grid this much finer than its own.


def by_solver(
    equation: Equation, query: Query, tolerance: float, allow_failures: bool
) -> Trajectories:
    """Solve every trajectory."""
    count = len(query.rows)
    solution = _solve(equation, query, tolerance)
    if not allow_failures:
        _require_solved(np.flatnonzero(solution.failed), count)
    return Trajectories(
        solution.radius,
        np.full(count, "solver"),
        np.zeros(count),
        equation,
        query,
        lambda: _solver_motion(equation, query, tolerance),
    )


def by_network(model: Operator, query: Query, tolerance: float, fallback: bool) -> Trajectories:
    """Keep the network's trajectories that are within `tolerance`; solve or refuse the others."""
    from okantk.evaluation.checking import attempt

    equation, found = model.blueprint.equation, attempt(model, *query)
    trusted = found.bound <= tolerance
    if len(others := np.flatnonzero(~trusted)):
        if not fallback:
            row = others[0]
            problem = "is outside the trained range"
            if found.in_range[row]:
                problem = f"may err by more than the tolerance of {100 * tolerance:g}%"
            trained = model.blueprint.domain.describe()
            raise OutOfRangeError(f"Query {row} {problem}. The model was trained on {trained}.")
        solution = _solve(equation, query.select(others), TOLERANCE)
        _require_solved(others[solution.failed], len(trusted))
        found.radius[others] = solution.radius

    def motion() -> Motion:
        merged = Motion(np.empty_like(found.radius), np.empty((3, len(trusted))))
        if len(others):
            solved = _solver_motion(equation, query.select(others), TOLERANCE)
            merged.velocity[others], merged.extremes[:, others] = solved
        for rows in np.array_split(np.flatnonzero(trusted), trusted.sum() // model.batch_rows + 1):
            if len(rows):
                part, start = query.select(rows), query.drive.start
                points = _FINER * round((part.time[-1] - start) / model.spacing) + 2
                fine = part._replace(time=np.linspace(start, part.time[-1], points))
                merged.velocity[rows] = attempt(model, *part, rate=True).radius
                curves = (attempt(model, *fine, rate=rate).radius for rate in (False, True))
                merged.extremes[:, rows] = extremes_of(*curves)
        return merged

    source, error = np.where(trusted, "network", "solver"), np.where(trusted, found.bound, 0.0)
    return Trajectories(found.radius, source, error, equation, query, motion)


def _solve(equation: Equation, query: Query, tolerance: float, velocity: bool = False) -> Solution:
    drive, rows, radius, time = query
    return solve(
        equation, drive, radius, time, drive_rows=rows, tolerance=tolerance, velocity=velocity
    )


def _solver_motion(equation: Equation, query: Query, tolerance: float) -> Motion:
    solution = _solve(equation, query, tolerance, velocity=True)
    assert solution.velocity is not None
    return Motion(solution.velocity, solution.extremes)


def _require_solved(failed: np.ndarray, count: int) -> None:
    if len(failed):
        raise SimulationError(
            f"The solver failed on {len(failed)} of {count} trajectories "
            f"(rows {failed[:10].tolist()}): the solution became singular, or needed more than "
            f"{MAX_STEPS:,} steps. Check the units; bare numbers are SI."
        )
