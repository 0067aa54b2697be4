"""How far the bare network is from the solver, case by case and in summary."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from okantk.data.design import Cases
from okantk.errors import SimulationError
from okantk.evaluation.inference import network_radius
from okantk.models import Operator
from okantk.physics.solver import solve

LABELS = {
    "radius": "R",
    "excursion": "R − R0",
    "drive_amplitude": "amplitude at the driving frequency",
    "constant_guess": "R, for the guess R(t) = R0",
}
STATISTICS = {"median": "median", "mean": "mean", "p90": "90th percentile", "worst": "worst"}


@dataclass(frozen=True)
class Comparison:
    """True and predicted radii, `(m, n)`, and how many further cases the solver `failed` on."""

    cases: Cases
    time: np.ndarray
    truth: np.ndarray
    guess: np.ndarray
    failed: int = 0

    @cached_property
    def errors(self) -> dict[str, np.ndarray]:
        """Each case's relative errors in percent, by the keys of `LABELS`."""
        rest = self.cases.initial_radius[:, None]
        missed, size, excursion = (
            np.linalg.norm(values, axis=1)
            for values in (self.guess - self.truth, self.truth, self.truth - rest)
        )
        # Blackman's window keeps the large, slow oscillation out of the small ripple's bin.
        probe = np.exp(-2j * np.pi * np.outer(self.cases.drive.frequency, self.time))
        probe *= np.blackman(len(self.time))
        true, guessed = (np.abs(np.vecdot(probe, r - rest)) for r in (self.truth, self.guess))
        return {
            "radius": 100 * missed / size,
            "excursion": 100 * missed / excursion,
            "drive_amplitude": 100 * np.abs(guessed - true) / true,
            "constant_guess": 100 * excursion / size,
        }

    def summary(self) -> dict[str, Any]:
        """Return the `STATISTICS` of each error."""
        statistics = {
            name: {
                "median": float(np.median(error)),
                "mean": float(np.mean(error)),
                "p90": float(np.quantile(error, 0.9)),
                "worst": float(np.max(error)),
            }
            for name, error in self.errors.items()
        }
        return {"cases": len(self.truth), "solver_failures": self.failed, **statistics}

    def by_case(self) -> list[dict[str, float]]:
        """Return each case with its errors, and its largest deviation in m."""
        columns = {
            "amplitude": self.cases.drive.amplitude,
            "frequency": self.cases.drive.frequency,
            "initial_radius": self.cases.initial_radius,
            **self.errors,
            "largest_deviation": np.abs(self.guess - self.truth).max(1),
        }
        rows = np.column_stack(list(columns.values())).tolist()
        return [dict(zip(columns, row, strict=True)) for row in rows]


def compare(model: Operator, cases: Cases) -> Comparison:
    """Solve and predict the cases. Any that the solver fails on are counted and left out."""
    solution = solve(model.blueprint.equation, cases.drive, cases.initial_radius, model.time)
    if solution.failed.all():
        raise SimulationError("The solver failed on every test case.")
    good = ~solution.failed
    cases = Cases(cases.drive[good], cases.initial_radius[good])
    guess = network_radius(model, *cases, model.time)
    return Comparison(cases, model.time, solution.radius[good], guess, int(np.sum(~good)))
