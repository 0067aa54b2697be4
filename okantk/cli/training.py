"""The commands that train."""

from pathlib import Path
from typing import Annotated

from typer import Option

from okantk.cli.console import ConsoleMonitor, say, show_table
from okantk.cli.options import Config, Overrides
from okantk.config.experiment import load_experiment
from okantk.config.reading import parse_overrides

Out = Annotated[Path | None, Option(help="The folder to write to; by default runs/NAME.")]


def run(
    config: Config,
    out: Out = None,
    overrides: Overrides = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in the folder.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run there.")] = False,
) -> None:
    """Train a model, and write it with its metrics and a report."""
    from okantk.workflows.experiment import run_experiment
    from okantk.workflows.folder import MODEL, REPORT

    experiment = load_experiment(config, parse_overrides(overrides or ()))
    folder = out or Path("runs", config.stem)
    metrics = run_experiment(
        experiment, folder, ConsoleMonitor(), resume=resume, overwrite=overwrite
    )
    from okantk.evaluation.tables import run_tables

    for table in run_tables(metrics):
        show_table(*table)
    say(f"Model:  {folder / MODEL}\nReport: {folder / REPORT}")
