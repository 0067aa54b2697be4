"""Decide which queries lie in the range that a model was trained on."""

import numpy as np

from okantk.config.domain import Domain, Radii
from okantk.physics.drives import Drive

_ROUNDING = 1e-6


def radii_in_range(radii: Radii, radius: np.ndarray) -> np.ndarray:
    """Return, `(m,)`, whether each initial radius is a trained one."""
    intervals = [radii.between] if radii.between else [(value, value) for value in radii.values]
    return np.any([_within(radius, *ends, _ROUNDING) for ends in intervals], axis=0)


def drives_in_range(
    domain: Domain, drive: Drive, time: np.ndarray, pressure: np.ndarray, ambient_pressure: float
) -> np.ndarray:
    """Return, `(m,)`, whether each waveform has a trained peak and band.

    Its samples, `pressure` at `time`, must also hold all of it: what falls between them is
    hidden from the network and from the error estimate alike.
    """
    peak = np.maximum(pressure.max(1) - ambient_pressure, ambient_pressure - pressure.min(1))
    lowest, highest = drive.band()
    slack = drive.band_doubt + _ROUNDING
    # Samples miss a crest, noise seldom nears its bound, and tones may never line up.
    faint = 0.02 if domain.waveforms == ("sine",) else 0.7
    inside = [
        _within(peak, (1 - faint) * box.amplitude[0], box.amplitude[1], 1e-3)
        & _within(lowest, *box.frequency, slack)
        & _within(highest, *box.frequency, slack)
        for box in domain.boxes
    ]
    return np.any(inside, axis=0) & drive.resolved_by(time, pressure)


def _within(values: np.ndarray, low: float, high: float, slack: float) -> np.ndarray:
    return (values >= low * (1 - slack)) & (values <= high * (1 + slack))
