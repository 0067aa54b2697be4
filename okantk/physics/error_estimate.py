"""Estimate a trajectory's error from the equation alone, by one Newton step.

The residual by itself misleads: a small one at the natural frequency builds up, and a large one
at a high frequency cancels. So it is passed through the equation's linearisation about the
trajectory, which gives the error to first order. Numerov's formula makes the residual.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from okantk import backend, ops
from okantk.batching import in_batches
from okantk.interfaces.component import Tensor
from okantk.interfaces.equation import Equation
from okantk.physics.dormand_prince import slope_in_scales
from okantk.physics.residual import lagrange_weights

_REACH = 3  # Rates come from 7 samples.
LEAST_POINTS = 2 * _REACH + 2
_NUDGE = 1e-3
_FIRST_STEP = (97 / 360, 114 / 360, -39 / 360, 8 / 360)  # x₁ = x₀ + h v₀ + h² Σ w_i a_i


def can_estimate(equation: Equation) -> bool:
    """Return whether the radius and its rate are the equation's whole state."""
    one = ops.ones(())
    return len(equation.initial_state(one, equation.scales(one, one))) == 2


def estimate_error(
    equation: Equation,
    radius: np.ndarray,
    pressure: np.ndarray,
    initial_radius: np.ndarray,
    spacing: float,
) -> np.ndarray:
    """Return the relative L2 error, `(m,)`, of `(m, n)` radii on even times; inf if unknown."""
    errors = in_batches(_compile(equation, float(spacing)), (radius, pressure, initial_radius))
    return np.nan_to_num(errors, nan=np.inf, posinf=np.inf)


@lru_cache(maxsize=16)
def _compile(equation: Equation, spacing: float) -> Callable[..., Tensor]:
    def estimate(radius: Tensor, pressure: Tensor, initial_radius: Tensor) -> Tensor:
        # Time is the first axis from here on, and x is R/R0 − 1 with the step as unit of time.
        x, pressure = (
            (ops.transpose(radius) - initial_radius) / initial_radius,
            ops.transpose(pressure),
        )
        points = x.shape[0]
        scales = equation.scales(initial_radius, spacing * (points - 1))
        unit, step = initial_radius / scales.length, spacing / scales.time
        pressure_rate, speed = _rate(pressure) / spacing, _rate(x)

        def acceleration(x: Tensor, speed: Tensor) -> Tensor:
            state = (unit * (1 + x), unit / step * speed)
            slopes = slope_in_scales(equation, scales, state, pressure, pressure_rate)
            return slopes[1] * (step * step / unit)

        a = acceleration(x, speed)
        stiffness = (acceleration(x + _NUDGE, speed) - a)[1:-1] / _NUDGE
        damping = (acceleration(x, speed + _NUDGE / 10) - a)[1:-1] / (_NUDGE / 10)
        change = x[1:] - x[:-1]
        residual = change[1:] - change[:-1] - (a[2:] + 10 * a[1:-1] + a[:-2]) / 12

        start = equation.initial_state(unit, scales)
        first = x[0] - (start[0] / unit - 1)
        drift = (
            change[0] - start[1] * step / unit - sum(w * a[i] for i, w in enumerate(_FIRST_STEP))
        )
        keep = 1 / (1 - damping / 2)
        gains = ((1 + damping / 2) * keep, stiffness * keep, residual * keep)

        def advance(index: Tensor, carry: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            error, drift, total = carry
            drift = gains[0][index] * drift + gains[1][index] * error + gains[2][index]
            return error + drift, drift, total + ops.square(error + drift)

        carry = (first + drift, drift, ops.square(first) + ops.square(first + drift))
        total = ops.fori_loop(0, points - 2, advance, carry)[2]
        return ops.sqrt(total / ops.sum(ops.square(1 + x), 0))

    return backend.jit(estimate)


def _rate(samples: Tensor) -> Tensor:
    """Differentiate along the first axis, per step, to sixth order; one-sidedly at the ends."""
    size, points = 2 * _REACH + 1, samples.shape[0]

    def at(position: int, first: int, count: int) -> Tensor:
        weights = lagrange_weights(size, position, 1)
        return sum(w * samples[first + i : first + i + count] for i, w in enumerate(weights))

    head = [at(position, 0, 1) for position in range(_REACH)]
    tail = [at(position, points - size, 1) for position in range(_REACH + 1, size)]
    return ops.concatenate([*head, at(_REACH, 0, points - size + 1), *tail], 0)
