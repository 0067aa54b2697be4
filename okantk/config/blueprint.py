"""The `model` section, and all that a stored model must know to be built again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from okantk import limits
from okantk.config.domain import Domain
from okantk.interfaces.basis import Basis
from okantk.interfaces.component import Options
from okantk.registry import AnyBasis, AnyEquation, AnyNetwork, create
from okantk.units import Count

if TYPE_CHECKING:
    import keras


class Part(Options):
    """A network, and the basis that it is built from."""

    network: AnyNetwork
    basis: AnyBasis | None = Field(None, validate_default=True)

    @field_validator("basis")
    @classmethod
    def _suits_network(cls, basis: Basis | None, info: ValidationInfo) -> Basis | None:
        if (network := info.data.get("network")) is None:
            return basis
        if network.default_basis is not None:
            return basis or create(Basis, network.default_basis)
        if basis is not None:
            raise ValueError(f"the network '{network.name}' takes no basis")
        return None

    def build(self, shape: tuple[int, ...], outputs: int) -> keras.Model:
        """Return a new Keras model."""
        return self.network.build(shape, outputs, self.basis)


class Trunk(Part):
    """A trunk over (t, R0).

    With a `radius_basis` it is a product: the network sees t, and that basis sees R0. A batch
    of different radii then costs little more than one radius. Without, the network sees both.
    """

    radius_basis: AnyBasis | None = None


class Architecture(Options):
    """A `branch` and a `trunk` that meet in at most `width` functions, or one whole `operator`."""

    branch: Part | None = None
    trunk: Trunk | None = None
    operator: Part | None = None
    width: Annotated[Count, Field(le=limits.WIDTH)] = 1024
    project_pressure: bool = True

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        parts = {key: part for key, part in self if isinstance(part, Part)}
        if set(parts) not in ({"branch", "trunk"}, {"operator"}):
            raise ValueError("give both 'branch' and 'trunk', or else 'operator' alone")
        for key, part in parts.items():
            if part.network.whole_waveform != (key == "operator"):
                place = "operator" if part.network.whole_waveform else "branch or trunk"
                raise ValueError(f"{key}: the network '{part.network.name}' serves as {place} only")
        return self


class Blueprint(Options):
    """An architecture, with the physics and the range that it is to learn."""

    equation: AnyEquation
    domain: Domain
    architecture: Architecture
