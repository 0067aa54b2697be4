"""Equations of radial motion, in the units of `Bubble`, where the density is 1."""

from typing import Annotated, ClassVar

from pydantic import Field

from okantk import Scales, State, Tensor, ops
from okantk.units import Number, Pressure

from .bubble import Bubble, Wall


class RayleighPlesset(Bubble):
    """A bubble in an incompressible liquid.

    R R̈ + 3Ṙ²/2 = pL − p∞ (Zhang et al., Eq. 20).
    """

    name: ClassVar[str] = "rayleigh_plesset"

    def acceleration(
        self, state: State, wall: Wall, pressure: Tensor, pressure_rate: Tensor, scales: Scales
    ) -> Tensor:
        radius, velocity = state
        return (wall.pressure - pressure - 1.5 * velocity * velocity) / radius


class RayleighPlessetRadiation(RayleighPlesset):
    """Rayleigh-Plesset with damping by the sound that the gas radiates.

    The right-hand side gains M R ṗG.
    """

    name: ClassVar[str] = "rayleigh_plesset_radiation"

    def acceleration(
        self, state: State, wall: Wall, pressure: Tensor, pressure_rate: Tensor, scales: Scales
    ) -> Tensor:
        undamped = super().acceleration(state, wall, pressure, pressure_rate, scales)
        return undamped + self.mach(scales) * wall.gas_rate


class KellerMiksis(Bubble):
    """A bubble in a weakly compressible liquid.

    Zhang et al., Eq. 29, which has the term 2σṘ/R² in ṗL that their Eq. 3 omits.
    """

    name: ClassVar[str] = "keller_miksis"

    def acceleration(
        self, state: State, wall: Wall, pressure: Tensor, pressure_rate: Tensor, scales: Scales
    ) -> Tensor:
        excess, excess_rate = wall.pressure - pressure, wall.rate - pressure_rate
        return _compressible(state, self.mach(scales), excess, excess_rate, wall.drag)


class Gilmore(Bubble):
    """A bubble in a Tait liquid, for violent collapses.

    The liquid has ρ(p) = ρ((p + B)/(p0 + B))^(1/n), which sets its speed of sound:
    `sound_speed` is not used.
    """

    name: ClassVar[str] = "gilmore"

    tait_exponent: Annotated[Number, Field(gt=1)] = 7.15
    tait_pressure: Pressure = 3.046e8

    def acceleration(
        self, state: State, wall: Wall, pressure: Tensor, pressure_rate: Tensor, scales: Scales
    ) -> Tensor:
        n = self.tait_exponent
        reference = (self.ambient_pressure + self.tait_pressure) / scales.pressure
        near, far = (p + self.tait_pressure / scales.pressure for p in (wall.pressure, pressure))
        near_volume, far_volume = (ops.exp(ops.log(reference / p) / n) for p in (near, far))
        enthalpy = n / (n - 1) * (near * near_volume - far * far_volume)
        enthalpy_rate = wall.rate * near_volume - pressure_rate * far_volume
        mach = 1 / ops.sqrt(n * near * near_volume)
        retarded = 1 - mach * state[1]
        return _compressible(
            state, mach, enthalpy, retarded * enthalpy_rate, retarded * wall.drag * near_volume
        )


def _compressible(state: State, mach: Tensor, head: Tensor, rate: Tensor, drag: Tensor) -> Tensor:
    """Solve (1 − MṘ)RR̈ + 1.5(1 − MṘ/3)Ṙ² = (1 + MṘ)·head + MR(rate − drag·R̈) for R̈."""
    radius, velocity = state
    speed = mach * velocity
    force = (1 + speed) * head + mach * radius * rate - (1.5 - 0.5 * speed) * velocity * velocity
    return force / (radius * (1 - speed + mach * drag))
