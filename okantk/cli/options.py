"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Config = Annotated[Path, Argument(help="An experiment's YAML file.")]
Model = Annotated[Path, Argument(help="A model.keras file, or a run's folder.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Replace the value at a dotted key. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="A Python file that offers components. Repeatable."),
]
PressureIs = Annotated[
    Literal["absolute", "acoustic"] | None,
    Option(help="Whether a file's pressure includes the ambient pressure."),
]
