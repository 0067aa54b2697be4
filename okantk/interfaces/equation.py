"""The interface of an ordinary differential equation that a pressure drives."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

from okantk.interfaces.component import Component, Tensor
from okantk.units import Pressure

State = tuple[Tensor, ...]


class Scales(NamedTuple):
    """The SI size of the equation's units of length, time and pressure, per trajectory."""

    length: Tensor
    time: Tensor
    pressure: Tensor


class Equation(Component):
    """A first-order system whose state starts with the radius and its rate of change.

    Every method works elementwise, in `okantk.ops` and Python's operators, on tensors of any
    float type and shape. One right-hand side thus serves the solver and the physics loss.
    """

    kind: ClassVar[str] = "equation"

    ambient_pressure: Pressure = 1e5

    def scales(self, initial_radius: Tensor, duration: Tensor) -> Scales:
        """Return the units that the other methods work in. By default they are SI."""
        return Scales(1.0, 1.0, 1.0)

    def initial_state(self, radius: Tensor, scales: Scales) -> State:
        """Return the state at the start, given the initial radius. By default it is at rest."""
        return radius, 0 * radius

    @abstractmethod
    def rhs(self, state: State, pressure: Tensor, pressure_rate: Tensor, scales: Scales) -> State:
        """Return the state's rate of change under the absolute far-field `pressure`."""

    def admissible(self, state: State, scales: Scales) -> State:
        """Return the nearest state at which `rhs` is finite. Only the physics loss asks."""
        return state
