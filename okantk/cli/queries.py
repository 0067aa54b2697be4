"""The commands that turn one waveform into a radius."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Option

from okantk import api, limits
from okantk.cli.console import say
from okantk.cli.options import Model, Overrides, Plugins
from okantk.config.reading import parse_overrides
from okantk.errors import OkantkError
from okantk.files import atomic
from okantk.physics.drives import Drive, Sine
from okantk.registry import using_plugins
from okantk.units import to_si

Radius = Annotated[str, Option(help="The initial radius, such as 50um.")]
OutFile = Annotated[Path, Option(help="The CSV file to write.")]
Amplitude = Annotated[str | None, Option(help="A sine's amplitude, such as 1MPa.")]
Frequency = Annotated[str | None, Option(help="A sine's frequency, such as 600kHz.")]
Duration = Annotated[str | None, Option(help="A sine's duration: 55us, or the model's, if unset.")]
Points = Annotated[
    int | None,
    Option(min=2, max=limits.QUERY_POINTS, help="A sine's rows: 2000, or the model's, if unset."),
]
PressureFile = Annotated[Path | None, Option(help="A file of time and pressure, for no sine.")]
PressureIs = Annotated[
    Literal["absolute", "acoustic"] | None,
    Option(help="Whether the file's pressure includes the ambient pressure."),
]


@dataclass(frozen=True)
class _Request:
    """The drive, as the command line gave it."""

    amplitude: str | None
    frequency: str | None
    duration: str | None
    points: int | None
    pressure: Path | None
    pressure_is: Literal["absolute", "acoustic"] | None

    def __post_init__(self) -> None:
        sine = (self.amplitude, self.frequency, self.duration, self.points)
        if self.pressure and any(value is not None for value in sine):
            raise OkantkError(
                "--pressure sets the waveform and its times; drop the sine's options."
            )
        if not self.pressure and (None in sine[:2] or self.pressure_is):
            raise OkantkError("Give both --amplitude and --frequency, or else --pressure FILE.")

    def resolve(self, ambient: float, duration: float, points: int) -> tuple[Drive, np.ndarray]:
        """Return the drive and the times, given the defaults."""
        if self.pressure:
            from okantk.data.waveform_file import read_waveform

            sampled = read_waveform(self.pressure, ambient, self.pressure_is)
            return sampled, sampled.time
        amplitude = _quantity("--amplitude", self.amplitude, "Pa")
        drive = Sine(amplitude, _quantity("--frequency", self.frequency, "Hz"))
        if (span := _quantity("--duration", self.duration or duration, "s")) <= 0:
            raise OkantkError(f"--duration must be positive; received {self.duration}.")
        return drive, np.linspace(0, span, self.points or points)


def simulate(
    equation: Annotated[str, Option(help="A name from 'okantk list'.")],
    radius: Radius,
    out: OutFile,
    amplitude: Amplitude = None,
    frequency: Frequency = None,
    duration: Duration = None,
    points: Points = None,
    pressure: PressureFile = None,
    pressure_is: PressureIs = None,
    overrides: Overrides = None,
    plugins: Plugins = None,
) -> None:
    """Solve an equation for one waveform. --set changes its options, such as density."""
    request = _Request(amplitude, frequency, duration, points, pressure, pressure_is)
    _check_out(out, pressure, *plugins or ())
    with using_plugins(*plugins or ()):
        physics = api.make_equation(equation, parse_overrides(overrides or ()))
    drive, time = request.resolve(physics.ambient_pressure, 55e-6, 2000)
    initial_radius = _quantity("--radius", radius, "m")
    truth = api.simulate(physics, drive, initial_radius=initial_radius, time=time)
    _write(out, time, drive.sample(time, physics.ambient_pressure), truth.radius, "solver")


def predict(
    model: Model,
    radius: Radius,
    out: OutFile,
    amplitude: Amplitude = None,
    frequency: Frequency = None,
    duration: Duration = None,
    points: Points = None,
    pressure: PressureFile = None,
    pressure_is: PressureIs = None,
    plugins: Plugins = None,
) -> None:
    """Predict the radius for one waveform within a model's trained range."""
    request = _Request(amplitude, frequency, duration, points, pressure, pressure_is)
    _check_out(out, pressure, model, *plugins or ())
    initial_radius = _quantity("--radius", radius, "m")
    operator = api.load_model(model, plugins or ())
    domain, ambient = operator.blueprint.domain, operator.blueprint.equation.ambient_pressure
    drive, time = request.resolve(ambient, domain.duration, domain.points)
    guess = api.predict(operator, drive, initial_radius=initial_radius, time=time)
    _write(out, time, drive.sample(time, ambient), guess.radius, guess.source[0])


def _quantity(option: str, value: Any, unit: str) -> float:
    try:
        return to_si(value, unit)
    except OkantkError as error:
        raise OkantkError(f"{option}: {error}.") from None


def _check_out(out: Path, *inputs: Path | None) -> None:
    if out.is_dir():
        raise OkantkError(f"--out {out} is a folder; name a file.")
    if out.suffix == ".keras" or (
        out.exists() and any(p and p.exists() and out.samefile(p) for p in inputs)
    ):
        raise OkantkError(f"--out {out} would overwrite a model or an input; name another file.")


def _write(
    out: Path, time: np.ndarray, pressure: np.ndarray, radius: np.ndarray, source: str
) -> None:
    import pandas as pd

    columns = {"time": time, "pressure": pressure[0], "radius": radius[0], "source": source}
    with atomic(out) as partial:
        pd.DataFrame(columns).to_csv(partial, index=False)
    say(f"Wrote {out}: {len(time):,} rows from the {source}.")
