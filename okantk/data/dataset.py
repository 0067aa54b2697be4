"""Trajectories to learn from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Dataset:
    """`m` waveforms, each solved at the same `k` initial radii and `n` times.

    Attributes:
        pressure: `(m, n)`, absolute, in Pa.
        initial_radius: `(k,)`, in m; or `(m, 1)`, where each waveform has its own.
        deviation: `(m, k, n)`, R/R0 − 1, which is what operators learn.
        velocity: `(m, k, n)`, in m/s, if windows are to be cut from it.
        state: `(m, 3)`, if the rows are windows: the scaled state that each starts from. Or
            `(m, 1)`, the scaled R0, if the branch is told it.
    """

    pressure: np.ndarray
    initial_radius: np.ndarray
    deviation: np.ndarray
    velocity: np.ndarray | None = None
    state: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.pressure)

    def sizes(self) -> np.ndarray:
        """Return the root mean square of each trajectory's deviation, `(m, k)`."""
        squares = np.einsum("mkn,mkn->mk", self.deviation, self.deviation)
        return np.sqrt(squares / self.deviation.shape[-1])


class Split(NamedTuple):
    """What a strategy trains on, and what it picks its best weights by."""

    training: Dataset
    validation: Dataset
