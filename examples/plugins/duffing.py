"""An equation that is not a bubble. duffing.yaml trains a model of it."""

import math

import okantk
from okantk import Scales, State, Tensor
from okantk.units import Frequency, NonNegative, Number, Positive, Pressure


class Duffing(okantk.Equation):
    """A forced Duffing oscillator: ẍ + 2ζωẋ + ω²(x + βx³) = ω²(p0 − p)/K.

    The "radius" is its length, which is R0·(1 + x), and the "pressure" is its load.
    """

    name = "duffing"

    natural_frequency: Frequency = 1.0
    damping_ratio: NonNegative = 0.1
    hardening: Number = 4.0
    stiffness: Positive = 1.0
    ambient_pressure: Pressure = 0.0

    def scales(self, initial_radius: Tensor, duration: Tensor) -> Scales:
        """In units of R0, 1/ω and K, the equation has no other constants than ζ and β."""
        return Scales(initial_radius, 1 / (2 * math.pi * self.natural_frequency), self.stiffness)

    def rhs(self, state: State, pressure: Tensor, pressure_rate: Tensor, scales: Scales) -> State:
        x, speed = state[0] - 1, state[1]
        load = self.ambient_pressure / self.stiffness - pressure
        return speed, load - 2 * self.damping_ratio * speed - x - self.hardening * x * x * x


@okantk.hookimpl
def okantk_components() -> list[type]:
    return [Duffing]
