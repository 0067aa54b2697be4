"""Decide whether a query lies in the range that a model was trained on."""

from typing import NoReturn

import numpy as np

from okantk.config.domain import Domain
from okantk.errors import OutOfRangeError
from okantk.physics.drives import Drive, Sampled, Sine
from okantk.units import show

_ROUNDING = 1e-6
MOST_MISFIT = 2e-4
"""How far a sampled waveform may be from a sine: root mean square, over the amplitude."""


def admit(
    domain: Domain, ambient_pressure: float, drive: Drive, radius: np.ndarray, duration: float
) -> Sine:
    """Return the drive as the sines that it is, or raise `OutOfRangeError`."""

    def refuse(problem: str) -> NoReturn:
        raise OutOfRangeError(
            f"{problem}. The model was trained on {domain.describe()}. Use simulate for this case."
        )

    def require(inside: np.ndarray, values: np.ndarray, name: str, unit: str) -> None:
        if not inside.all():
            row = int(np.argmin(inside))
            where = f" (row {row})" if len(values) > 1 else ""
            refuse(f"The {name} {show(values[row], unit)}{where} is outside the trained range")

    def within(values: np.ndarray, ends: tuple[float, float], slack: float) -> np.ndarray:
        return (values >= ends[0] * (1 - slack)) & (values <= ends[1] * (1 + slack))

    spans = np.array([duration])
    require(within(spans, (0, domain.duration), _ROUNDING), spans, "duration", "s")
    radii = domain.initial_radius
    intervals = [radii.between] if radii.between else [(value, value) for value in radii.values]
    inside = np.any([within(radius, ends, _ROUNDING) for ends in intervals], axis=0)
    require(inside, radius, "initial radius", "m")

    slack = _ROUNDING
    if isinstance(drive, Sampled):
        amplitude, frequency, misfit = _nearest_sines(drive, ambient_pressure, duration)
        if not (alike := misfit <= MOST_MISFIT).all():
            refuse(
                f"The waveform (row {np.argmin(alike)}) is unlike those of the trained range: "
                f"it is not such a sine about {show(ambient_pressure, 'Pa')}, "
                f"to {MOST_MISFIT:.2%} of its amplitude"
            )
        drive, slack = Sine(amplitude, frequency), MOST_MISFIT
    if not isinstance(drive, Sine):
        refuse(f"A {type(drive).__name__} waveform is unlike those of the trained range")
    require(within(drive.amplitude, domain.amplitude, slack), drive.amplitude, "amplitude", "Pa")
    require(within(drive.frequency, domain.frequency, slack), drive.frequency, "frequency", "Hz")
    return drive


def _nearest_sines(drive: Sampled, ambient_pressure: float, duration: float) -> np.ndarray:
    """Return the amplitude, frequency and misfit, `(3, m)`, of the samples up to `duration`."""
    count = max(np.searchsorted(drive.time, drive.start + duration) + 1, 8)
    time = drive.time[:count]
    even = np.linspace(time[0], time[-1], len(time))
    is_even = np.allclose(time, even, rtol=0, atol=1e-3 * (even[1] - even[0]))
    fits = []
    for start in range(0, len(drive), rows := max(1, 2**17 // len(time))):
        chunk = drive[start : start + rows]
        wave = ambient_pressure - chunk.pressure[:, :count]
        resampled = wave if is_even else ambient_pressure - chunk.sample(even, ambient_pressure)
        with np.errstate(all="ignore"):  # What is no sine ends with a misfit of NaN.
            guess = _guess_rate(resampled) / (even[1] - even[0])
            fits.append(_refine(wave, time - time[0], guess))
    return np.concatenate(fits, axis=1)


def _guess_rate(wave: np.ndarray) -> np.ndarray:
    """Estimate radians per sample, from x[i − j] + x[i + j] = 2 cos(jω) x[i]."""

    def at_lag(lag: int) -> np.ndarray:
        middle, sides = wave[:, lag:-lag], wave[:, : -2 * lag] + wave[:, 2 * lag :]
        return np.arccos(np.vecdot(middle, sides) / (2 * np.vecdot(middle, middle))) / lag

    # Rounding in the samples biases the estimate, and less so at a lag near a quarter period.
    rate = at_lag(1)
    lag = int(np.clip(1.5 / np.nanmax(rate, initial=1e-9), 1, max(1, wave.shape[1] // 4)))
    return at_lag(lag) if lag > 1 else rate


def _refine(wave: np.ndarray, time: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """Fit A sin(ωt) by Gauss-Newton from a guess at ω."""
    for attempt in range(5):
        phase = rate[:, None] * time
        sin = np.sin(phase)
        power = np.vecdot(sin, sin)
        amplitude = np.vecdot(wave, sin) / power
        rest = wave - amplitude[:, None] * sin
        misfit = np.sqrt(np.vecdot(rest, rest) / len(time)) / np.abs(amplitude)
        if attempt == 4 or np.all(misfit < 1e-6):
            break
        slope = time * np.cos(phase)
        slope -= (np.vecdot(slope, sin) / power)[:, None] * sin
        rate = rate + np.vecdot(rest, slope) / (amplitude * np.vecdot(slope, slope))
    return np.stack([amplitude, rate / (2 * np.pi), np.where(rate > 0, misfit, np.nan)])
