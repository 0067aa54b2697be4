"""The functions that users call."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from okantk import limits
from okantk.config.experiment import load_experiment
from okantk.config.reading import complaints
from okantk.data.trained_range import admit
from okantk.errors import ConfigError, OkantkError, SimulationError
from okantk.interfaces.equation import Equation
from okantk.physics.arrays import as_array, as_time, common_length
from okantk.physics.drives import Drive, Sampled
from okantk.registry import create

if TYPE_CHECKING:
    from okantk.models import Operator

StrPath = str | PathLike[str]


@dataclass(frozen=True)
class Trajectories:
    """What the solver found.

    Attributes:
        time: `(n,)`, in s.
        radius: `(m, n)`, in m.
        velocity: `(m, n)`, in m/s, if it was asked for.
        failed: `(m,)`; such a row is all NaN. None is, unless failures were allowed.
    """

    time: np.ndarray
    radius: np.ndarray
    velocity: np.ndarray | None
    failed: np.ndarray


@dataclass(frozen=True)
class Prediction:
    """`time`, `(n,)` in s; `radius`, `(m, n)` in m; and `source`, `(m,)`, what gave each row."""

    time: np.ndarray
    radius: np.ndarray
    source: np.ndarray


def simulate(
    equation: str | Equation,
    drive: Drive,
    *,
    initial_radius: ArrayLike,
    time: ArrayLike | None = None,
    tolerance: float = 1e-9,
    velocity: bool = False,
    allow_failures: bool = False,
    **properties: Any,
) -> Trajectories:
    """Solve the equation for each drive, from rest at the drive's start.

    Args:
        equation: A name from `okantk list`, or an `Equation`.
        initial_radius: In m; a scalar or `(m,)`. One drive may go with many radii.
        time: `(n,)` times to report, in s; by default those of a `Sampled` drive.
        tolerance: The relative error allowed in each step.
        velocity: Whether to return the wall's velocity too.
        allow_failures: Mark trajectories that fail, instead of raising `SimulationError`.
        **properties: The equation's options, such as `density=998` or `viscosity="2 mPa*s"`.
    """
    equation = make_equation(equation, properties)
    rows, radius, time = _query(drive, initial_radius, time, bytes_each=8 * (1 + velocity))
    if not 1e-14 <= tolerance <= 1e-3:
        raise OkantkError(f"tolerance must be from 1e-14 to 1e-3; received {tolerance}.")
    from okantk.physics.solver import MAX_STEPS, solve

    solution = solve(
        equation, drive, radius, time, drive_rows=rows, tolerance=tolerance, velocity=velocity
    )
    if len(failed := np.flatnonzero(solution.failed)) and not allow_failures:
        raise SimulationError(
            f"The solver failed on {len(failed)} of {len(radius)} trajectories "
            f"(rows {failed[:10].tolist()}): the solution became singular, or needed more than "
            f"{MAX_STEPS:,} steps. Check the units; bare numbers are SI."
        )
    return Trajectories(time, solution.radius, solution.velocity, solution.failed)


def predict(
    model: Operator, drive: Drive, *, initial_radius: ArrayLike, time: ArrayLike | None = None
) -> Prediction:
    """Predict the radius, or raise `OutOfRangeError` if the model was not trained for the query.

    Args:
        initial_radius: In m; a scalar or `(m,)`. One drive may go with many radii.
        time: `(n,)` times to report, in s; by default a `Sampled` drive's, or else the model's.
    """
    from okantk.evaluation.inference import network_radius
    from okantk.models import Operator

    if not isinstance(model, Operator):
        raise OkantkError(f"Expected a model from okantk.load_model; received {model!r:.80}.")
    if time is None and not isinstance(drive, Sampled):
        time = model.time
    rows, radius, time = _query(drive, initial_radius, time, bytes_each=8)
    blueprint, elapsed = model.blueprint, time - drive.start
    sines = admit(blueprint.domain, blueprint.equation.ambient_pressure, drive, radius, elapsed[-1])
    result = network_radius(model, sines[rows], radius, elapsed)
    return Prediction(time, result, np.full(len(radius), "network"))


def load_model(path: StrPath, plugins: Iterable[StrPath] = ()) -> Operator:
    """Load a `.keras` file, or the one in a run's folder, as a `keras.Model`.

    Args:
        plugins: The Python files of any components that are not installed. The archive only
            names components; it never chooses what is imported.
    """
    from okantk.models.storage import read_model

    return read_model(Path(path), [plugins] if isinstance(plugins, str | PathLike) else plugins)


def run(
    config: StrPath,
    out: StrPath,
    overrides: Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run an experiment as `okantk run` does, silently, and return its metrics."""
    experiment = load_experiment(Path(config), overrides)
    from okantk.workflows.experiment import run_experiment

    return run_experiment(experiment, Path(out), resume=resume, overwrite=overwrite)


def make_equation(equation: str | Equation, properties: Mapping[str, Any]) -> Equation:
    """Return the equation with these options changed."""
    try:
        if isinstance(equation, Equation):
            return type(equation).model_validate({**dict(equation), **properties})
        return create(Equation, {**properties, "name": equation})
    except ValidationError as error:
        name = equation.name if isinstance(equation, Equation) else equation
        raise ConfigError(complaints(error, name)) from None


def _query(
    drive: Drive, initial_radius: ArrayLike, time: ArrayLike | None, bytes_each: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Check a query, and return the drive's row and the radius for each trajectory, and times."""
    if not isinstance(drive, Drive):
        raise OkantkError(f"Expected okantk.Sine or okantk.Sampled; received {drive!r:.80}.")
    if time is None:
        if not isinstance(drive, Sampled):
            raise OkantkError("Give the times to report, as in time=np.linspace(0, 55e-6, 2000).")
        time = drive.time
    time = as_time(time)
    slack = 1e-6 * (time[-1] - time[0])  # For times that were rounded, as to float32.
    if time[0] < drive.start - slack or time[-1] > drive.stop + slack:
        raise OkantkError(
            f"time runs from {time[0]:g} to {time[-1]:g} s, "
            f"but the drive is defined from {drive.start:g} to {drive.stop:g} s."
        )
    radius = as_array(initial_radius, "initial_radius", "m", positive=True)
    count = common_length(drive=drive, initial_radius=radius)
    limits.require_memory(bytes_each * count * len(time), f"{count:,} × {len(time):,} radii")
    return np.arange(count) % len(drive), np.broadcast_to(radius, count), time
