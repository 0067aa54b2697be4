"""A whole experiment file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from okantk import limits
from okantk.config.blueprint import Architecture, Blueprint
from okantk.config.data import Data, Scoring, Seed
from okantk.config.reading import check, override, read_yaml
from okantk.errors import ConfigError, PluginError
from okantk.interfaces.component import Options
from okantk.registry import AnyEquation, AnyStrategy, using_plugins


class Experiment(Options):
    """The physics, the data, the model, its training and its test."""

    plugins: tuple[Path, ...] = ()
    seed: Seed = 0
    equation: AnyEquation
    data: Data
    model: Architecture
    training: AnyStrategy
    test: Scoring = Scoring()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        self.training.check(self.model)
        data, trunk = self.data, self.model.trunk
        if self.model.window:
            self._check_window(self.model.window)
        for name, cases in self.test.sets.items():
            stretch = (cases.duration or data.duration) / data.duration
            if stretch != 1 and not self.model.window:
                raise ValueError(f"test.sets.{name}.duration: another one needs a model.window")
            size = 64 * self.test.cases * data.points * stretch
            limits.require_memory(size, f"test.sets.{name}: this many cases")
        radius_basis = trunk.radius_basis if trunk else None
        if radius_basis and data.initial_radius.between and radius_basis.size > data.radii:
            raise ValueError(
                f"model.trunk.radius_basis has {radius_basis.size} functions, "
                f"which the {data.radii} of data.radii cannot determine"
            )
        values = (
            data.design.drives * ((4 if self.model.window else data.radius_count) + 3)
            + 6 * self.test.cases
        )
        limits.require_memory(10 * values * data.points, "data: this many cases")
        return self

    def _check_window(self, window: int) -> None:
        if window >= self.data.points:
            raise ValueError(f"model.window: {window} steps are more than data.points has")
        if self.model.trunk and self.model.trunk.radius_basis:
            raise ValueError("model.trunk.radius_basis: with a window, the branch is told R0")

    @property
    def blueprint(self) -> Blueprint:
        """What the strategy is to build."""
        return Blueprint(equation=self.equation, domain=self.data.domain, architecture=self.model)


def load_experiment(path: Path, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """Read and check an experiment, with `overrides` at dotted keys."""
    tree = override(read_yaml(path), overrides or {})
    files = tree.get("plugins") or []
    files = files if isinstance(files, list) else [files]
    tree["plugins"] = [(path.parent / str(file)).resolve() for file in files]
    try:
        with using_plugins(*tree["plugins"]):
            return check(Experiment, tree, str(path))
    except PluginError as error:
        raise ConfigError(f"{path}: plugins: {error}") from None
