"""Run the bare network on drives, a batch at a time."""

import numpy as np

from okantk.models import Operator
from okantk.physics.drives import Drive, Sampled

_MOST_VALUES = 2**23  # In one batch, however long its rows.


def batches(model: Operator, initial_radius: np.ndarray, points: int) -> list[np.ndarray]:
    """Group the rows by radius: a narrow range of radii needs only a part of the trunk."""
    order = np.argsort(initial_radius, kind="stable")
    size = max(1, min(model.batch_rows, _MOST_VALUES // points))
    return [order[start : start + size] for start in range(0, len(order), size)]


def resample(
    grid: np.ndarray, radius: np.ndarray, time: np.ndarray, rate: bool = False
) -> np.ndarray:
    """Return the radius, or its rate, at other times within the grid."""
    if (
        not rate
        and len(time) <= len(grid)
        and np.allclose(time, grid[: len(time)], 0, 1e-6 * grid[1])
    ):
        return radius[:, : len(time)]
    return Sampled(grid, np.nan_to_num(radius, posinf=0, neginf=0)).sample(time, 0.0, rate)


def network_radius(
    model: Operator, drive: Drive, initial_radius: np.ndarray, time: np.ndarray
) -> np.ndarray:
    """Return `(m, n)` radii at times that the model reaches, with no check."""
    ambient, grid = model.blueprint.equation.ambient_pressure, model.grid_for(time[-1])
    if grid is None:
        raise ValueError(f"The model does not reach {time[-1]:g} s.")
    result = np.empty((len(drive), len(time)))
    for rows in batches(model, initial_radius, len(grid)):
        radius = model.radius(drive[rows].sample(grid, ambient), initial_radius[rows])
        result[rows] = resample(grid, radius, time)
    return result
