"""Solve a design into a dataset."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from okantk.config.data import Data, NamedDrive
from okantk.data.cache import Arrays, cache_key, cached
from okantk.data.dataset import Dataset, Split
from okantk.data.design import design_radii, split_drives
from okantk.errors import SimulationError
from okantk.interfaces.equation import Equation
from okantk.monitor import Monitor
from okantk.physics.drives import Sine
from okantk.physics.solver import solve

_MOST_FAILED = 0.1
_PROBES = 64


def generate(
    equation: Equation, data: Data, held_out: Sequence[NamedDrive], monitor: Monitor
) -> tuple[Split, list[dict[str, float]]]:
    """Return the split, and the drives left out of it because they failed at some radius."""
    datasets, failures = [], []
    for name, drive in zip(Split._fields, split_drives(data, held_out), strict=True):
        dataset, failed = _solve_design(equation, data, drive, name, monitor)
        lost = [
            {"amplitude": float(drive.amplitude[row]), "frequency": float(drive.frequency[row])}
            for row in np.flatnonzero(failed)
        ]
        if lost:
            message = (
                f"The solver failed on {len(lost)} of {len(drive)} {name} drives, the first at "
                f"{lost[0]['amplitude']:.6g} Pa and {lost[0]['frequency']:.6g} Hz."
            )
            if failed.all() or len(lost) > max(_MOST_FAILED * len(drive), 2):
                raise SimulationError(f"{message} Narrow the range, or check the equation.")
            monitor.say(f"{message} They are left out, and listed in metrics.json.")
        datasets.append(dataset)
        failures += lost
    return Split(*datasets), failures


def _solve_design(
    equation: Equation, data: Data, drive: Sine, name: str, monitor: Monitor
) -> tuple[Dataset, np.ndarray]:
    radii, time = design_radii(data), data.time
    rows, radius = np.arange(len(drive)).repeat(len(radii)), np.tile(radii, len(drive))
    run = partial(solve, equation, drive, time=time, tolerance=data.tolerance, dtype="float32")

    def compute() -> Arrays:
        with monitor.task(f"solving {len(rows):,} {name} cases") as update:
            solution = run(radius, drive_rows=rows, progress=update)
        deviation = solution.radius.reshape(len(drive), len(radii), -1)
        deviation /= radii[:, None]
        deviation -= 1
        failed = np.asarray(solution.failed.reshape(len(drive), -1).any(axis=1))
        return {"deviation": deviation[~failed] if failed.any() else deviation, "failed": failed}

    # A few solved cases put into the key what no option or source file shows: the solver
    # itself, and whatever the equation imports.
    probes = np.linspace(0, len(rows) - 1, _PROBES).astype(int)
    probed = run(radius[probes], drive_rows=rows[probes]).radius
    inputs = (drive.amplitude, drive.frequency, radii, time, np.array(data.tolerance))
    arrays = cached(cache_key(equation, *inputs, probed), compute, monitor)
    pressure = drive.sample(time, equation.ambient_pressure)[~arrays["failed"]].astype("float32")
    return Dataset(pressure, radii, arrays["deviation"]), arrays["failed"]
