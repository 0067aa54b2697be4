"""The commands that train."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from okantk.cli.console import ConsoleMonitor, complain, say, show_table
from okantk.cli.options import Config, Overrides
from okantk.config.experiment import load_experiment
from okantk.config.reading import parse_overrides
from okantk.config.study import load_study
from okantk.evaluation.tables import run_tables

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
    for table in run_tables(metrics):
        show_table(*table)
    say(f"Model:  {folder / MODEL}\nReport: {folder / REPORT}")


def compare(
    study: Annotated[Path, Argument(help="A study's YAML file.")],
    out: Out = None,
    overrides: Overrides = None,
) -> None:
    """Run a study's variants with each seed, and summarise them. Finished runs are skipped."""
    members = load_study(study, parse_overrides(overrides or ()))
    from okantk.workflows.study import run_study

    folder = out or Path("runs", study.stem)
    tables, failures = run_study(members, folder, ConsoleMonitor())
    for table in tables:
        show_table(*table)
    if tables:
        say(f"Report: {folder / 'study.html'}")
    if failures:
        complain(f"These runs failed, and are not in the summary: {', '.join(failures)}")
        raise Exit(1)
