"""Run the bare network on sine drives, a batch at a time."""

import numpy as np

from okantk.models import Operator
from okantk.physics.drives import Sampled, Sine


def network_radius(
    model: Operator, drive: Sine, initial_radius: np.ndarray, time: np.ndarray
) -> np.ndarray:
    """Return `(m, n)` radii at any times within the model's duration, without a range check."""
    ambient = model.blueprint.equation.ambient_pressure
    result = np.empty((len(drive), len(time)))
    for start in range(0, len(drive), model.batch_rows):
        rows = slice(start, start + model.batch_rows)
        radius = model.radius(drive[rows].sample(model.time, ambient), initial_radius[rows])
        same = np.array_equal(time, model.time)
        result[rows] = radius if same else Sampled(model.time, radius).sample(time, ambient)
    return result
