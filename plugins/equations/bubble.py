"""What the bubble equations share: the fluid, the gas, the shell and the scales."""

from abc import abstractmethod
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from okantk import Equation, Scales, State, Tensor, ops
from okantk.units import Positive, Pressure, measured_in

Tension = Annotated[float, measured_in("N/m"), Field(ge=0)]


class Wall(NamedTuple):
    """The liquid's pressure at the wall, pL, whose rate is `rate − drag·R̈`, and ṗG."""

    pressure: Tensor
    rate: Tensor
    drag: Tensor
    gas_rate: Tensor


class Bubble(Equation):
    """A spherical bubble that starts at rest and in equilibrium, with

        pL = pG + pv − 2σ(R)/R − 4μṘ/R − 4κṘ/R² − (4G/3)(1 − (R0/R)³),
        pG = (p0 − pv + 2σ0/R0)(R0/R)^(3k).

    A `shell_elasticity` χ above zero gives the shell of Marmottant et al. (2005):
    σ(R) = clip(χ(R²/Rb² − 1), 0, σ), with Rb² = R0²/(1 + σ0/χ).

    Units follow the appendices of Zhang et al. (2026) with n = 1: length R0, time the duration
    τ, and pressure ρR0²/τ². The scaled μ, σ and 1/c are then 1/Re, 1/We and M.
    """

    density: Annotated[float, measured_in("kg/m^3"), Field(gt=0)] = 1000.0
    sound_speed: Annotated[float, measured_in("m/s"), Field(gt=0)] = 1500.0
    viscosity: Annotated[float, measured_in("Pa*s"), Field(ge=0)] = 1e-3
    surface_tension: Tension = 0.072
    polytropic_exponent: Positive = 1.4
    vapour_pressure: Pressure = 0.0
    shell_elasticity: Tension = 0.0
    shell_viscosity: Annotated[float, measured_in("kg/s"), Field(ge=0)] = 0.0
    initial_surface_tension: Tension | None = None
    shear_modulus: Pressure = 0.0

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.vapour_pressure > self.ambient_pressure:
            raise ValueError("vapour_pressure exceeds ambient_pressure: the liquid would boil")
        if (self.initial_surface_tension is None) != (self.shell_elasticity == 0):
            raise ValueError("a shell needs both shell_elasticity and initial_surface_tension")
        if (self.initial_surface_tension or 0) > self.surface_tension:
            raise ValueError("initial_surface_tension exceeds the liquid's surface_tension")
        return self

    @abstractmethod
    def acceleration(
        self, state: State, wall: Wall, pressure: Tensor, pressure_rate: Tensor, scales: Scales
    ) -> Tensor:
        """Return R̈."""

    def scales(self, initial_radius: Tensor, duration: Tensor) -> Scales:
        speed = initial_radius / duration
        return Scales(initial_radius, duration, self.density * speed * speed)

    def rhs(self, state: State, pressure: Tensor, pressure_rate: Tensor, scales: Scales) -> State:
        wall = self._wall(state, scales)
        return state[1], self.acceleration(state, wall, pressure, pressure_rate, scales)

    def admissible(self, state: State, scales: Scales) -> State:
        fastest = 0.5 / self.mach(scales)
        return ops.clip(state[0], 0.05, 50.0), ops.minimum(ops.maximum(state[1], -fastest), fastest)

    def mach(self, scales: Scales) -> Tensor:
        """Return M, the unit of speed over the speed of sound."""
        return scales.length / (scales.time * self.sound_speed)

    def _wall(self, state: State, scales: Scales) -> Wall:
        radius, velocity = state
        curvature = 1 / radius
        strain_rate = velocity * curvature
        per_pascal = 1 / scales.pressure
        per_tension = per_pascal / scales.length

        resting, tension, stiffness = self._tension(radius)
        resting_gas = self.ambient_pressure - self.vapour_pressure + 2 * resting / scales.length
        exponent = -3 * self.polytropic_exponent
        gas = resting_gas * per_pascal * ops.exp(exponent * ops.log(radius))
        gas_rate = exponent * gas * strain_rate

        laplace = 2 * per_tension * curvature
        drag = 4 * self.viscosity * per_pascal / scales.time * curvature
        pressure = gas + self.vapour_pressure * per_pascal - laplace * tension - drag * velocity
        rate = gas_rate + (laplace * (tension - stiffness) + drag * velocity) * strain_rate
        if self.shell_viscosity:
            shell = 4 * self.shell_viscosity * per_tension / scales.time * curvature * curvature
            pressure -= shell * velocity
            rate += 2 * shell * velocity * strain_rate
            drag += shell
        if self.shear_modulus:
            modulus, compression = 4 * self.shear_modulus * per_pascal, curvature**3
            pressure -= modulus / 3 * (1 - compression)
            rate -= modulus * compression * strain_rate
        return Wall(pressure, rate, drag, gas_rate)

    def _tension(self, radius: Tensor) -> tuple[float, Tensor, Tensor]:
        """Return σ0, σ(R) and R·dσ/dR, in N/m."""
        if self.initial_surface_tension is None:
            return self.surface_tension, self.surface_tension, 0.0
        stretched = (self.shell_elasticity + self.initial_surface_tension) * radius * radius
        elastic = stretched - self.shell_elasticity
        intact = (elastic > 0) & (elastic < self.surface_tension)
        return (
            self.initial_surface_tension,
            ops.where(intact, elastic, ops.cast(elastic > 0, radius.dtype) * self.surface_tension),
            ops.where(intact, 2 * stretched, 0 * radius),
        )
