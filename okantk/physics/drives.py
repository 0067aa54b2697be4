"""Far-field pressure waveforms, in batches."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from okantk import ops
from okantk.errors import OkantkError
from okantk.interfaces.component import Tensor
from okantk.physics.arrays import as_array, as_time, common_length, last_at_or_before, polynomial

Rows = slice | np.ndarray
_KNOTS = 2048  # A sampled drive reaches the solver in tables of this fixed size.
_DEGREE = 5  # At 18 samples a period, a cubic would err by 2e-5 of the amplitude.


class Tables(NamedTuple):
    """A drive as the compiled solver sees it. `per_row` arrays have the rows on their last axis."""

    shared: tuple[Any, ...]
    per_row: tuple[Any, ...]


class Piece(NamedTuple):
    """A smooth stretch of a drive: where it ends, and a map from time to (pressure, its rate)."""

    end: Tensor
    at: Callable[[Tensor], tuple[Tensor, Tensor]]


class Drive(ABC):
    """A batch of waveforms, defined from `start` to `stop`, in seconds."""

    start = 0.0
    stop = math.inf

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Rows) -> Drive: ...

    @abstractmethod
    def sample(self, time: np.ndarray, ambient_pressure: float) -> np.ndarray:
        """Return the absolute pressure in Pa, `(m, n)`, at the `n` times."""

    @abstractmethod
    def tables(self, start: float, ambient_pressure: float) -> Tables:
        """Return what `piece` needs from `start` to the next of the `breaks`, in fixed shapes."""

    @staticmethod
    @abstractmethod
    def piece(tables: Tables, time: Tensor) -> Piece:
        """Return the stretch that one step from `time`, `(m,)`, may cover. Runs compiled."""

    def breaks(self) -> np.ndarray:
        """Return the times at which the solver must ask for new tables."""
        return np.empty(0)

    def effort(self) -> np.ndarray:
        """Return a guess, `(m,)`, at each row's cost, so that like rows are solved together."""
        return np.zeros(len(self))


class Sine(Drive):
    """p(t) = p0 − A sin(2πft) from t = 0: rarefaction comes first.

    Args:
        amplitude: A in Pa; a scalar or `(m,)`.
        frequency: f in Hz; a scalar or `(m,)`.
    """

    def __init__(self, amplitude: ArrayLike, frequency: ArrayLike) -> None:
        given = {
            "amplitude": as_array(amplitude, "amplitude", "Pa"),
            "frequency": as_array(frequency, "frequency", "Hz", positive=True),
        }
        rows = common_length(**given)
        self.amplitude, self.frequency = (np.broadcast_to(v, rows) for v in given.values())

    def __len__(self) -> int:
        return len(self.amplitude)

    def __getitem__(self, rows: Rows) -> Sine:
        return Sine(self.amplitude[rows], self.frequency[rows])

    def sample(self, time: np.ndarray, ambient_pressure: float) -> np.ndarray:
        pressure = np.multiply.outer(2 * np.pi * self.frequency, time)
        np.sin(pressure, out=pressure)
        pressure *= -self.amplitude[:, None]
        pressure += ambient_pressure
        return pressure

    def tables(self, start: float, ambient_pressure: float) -> Tables:
        return Tables((np.array(ambient_pressure),), (self.amplitude, self.frequency))

    @staticmethod
    def piece(tables: Tables, time: Tensor) -> Piece:
        (ambient,), (amplitude, frequency) = tables

        def at(t: Tensor) -> tuple[Tensor, Tensor]:
            sin, cos = _sin_cos(frequency * t)
            return ambient - amplitude * sin, -2 * math.pi * frequency * amplitude * cos

        return Piece(time + 0.25 / frequency, at)

    def effort(self) -> np.ndarray:
        return self.frequency


class Sampled(Drive):
    """Waveforms given by samples, joined by a quintic spline. The bubble starts at `time[0]`.

    Args:
        time: `(n,)` increasing times in s, evenly spaced or not.
        pressure: `(m, n)` or `(n,)` absolute far-field pressure in Pa.
    """

    def __init__(self, time: ArrayLike, pressure: ArrayLike) -> None:
        self.time = as_time(time)
        self.pressure = as_array(pressure, "pressure", "Pa", dimensions=2)
        if len(self.time) < 2 or self.pressure.shape[1] != len(self.time):
            raise OkantkError(
                "A sampled drive needs at least 2 times and one pressure for each; received "
                f"{len(self.time)} times and pressure of shape {self.pressure.shape}."
            )
        self.start, self.stop = float(self.time[0]), float(self.time[-1])

    def __len__(self) -> int:
        return len(self.pressure)

    def __getitem__(self, rows: Rows) -> Sampled:
        return Sampled(self.time, self.pressure[rows])

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import make_interp_spline

        return make_interp_spline(self.time, self.pressure.T, k=min(_DEGREE, len(self.time) - 1))

    def sample(self, time: np.ndarray, ambient_pressure: float) -> np.ndarray:
        return self.pressure if np.array_equal(time, self.time) else self._spline(time).T

    def breaks(self) -> np.ndarray:
        return self.time[_KNOTS - 1 :: _KNOTS - 1]

    def tables(self, start: float, ambient_pressure: float) -> Tables:
        first = np.searchsorted(self.time, start, side="right") - 1
        knots = self.time[first : first + _KNOTS]
        taylor = np.zeros((_DEGREE + 1, _KNOTS, len(self)))
        for order in range(self._spline.k + 1):
            taylor[order, : len(knots)] = self._spline(knots, order) / math.factorial(order)
        padded = np.pad(knots, (0, _KNOTS + 1 - len(knots)), constant_values=np.inf)
        return Tables((padded,), tuple(taylor))

    @staticmethod
    def piece(tables: Tables, time: Tensor) -> Piece:
        (knots,), taylor = tables
        rows = time.shape[0]
        interval = last_at_or_before(lambda i: ops.take(knots, i), time, _KNOTS)
        left = ops.take(knots, interval)
        flat = interval * rows + ops.arange(rows, dtype="int32")
        terms = [ops.take(ops.reshape(table, (-1,)), flat) for table in taylor]
        slopes = [order * term for order, term in enumerate(terms)][1:]

        def at(t: Tensor) -> tuple[Tensor, Tensor]:
            return polynomial(terms, t - left), polynomial(slopes, t - left)

        # A step ends at the next sample, so that no pulse is stepped over, however short.
        return Piece(ops.take(knots, interval + 1), at)


def _sin_cos(turns: Tensor) -> tuple[Tensor, Tensor]:
    """Return sin and cos of 2π·turns to 1e-15, by series in the half angle.

    XLA vectorises this, but not its own float64 sine, which would take most of the solver's time.
    """
    half = math.pi * (turns - ops.floor(turns + 0.5))
    square = -half * half
    sin = half * polynomial([1 / math.factorial(2 * i + 1) for i in range(10)], square)
    cos = polynomial([1 / math.factorial(2 * i) for i in range(11)], square)
    return 2 * sin * cos, 1 - 2 * sin * sin
