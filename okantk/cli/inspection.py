"""The commands that look into a stored model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from okantk import api
from okantk.cli.console import say, show_table
from okantk.cli.options import Model, Plugins
from okantk.config.data import Scoring
from okantk.config.reading import check

Out = Annotated[Path | None, Option(help="The folder to write to; by default the model's.")]


def evaluate(
    model: Model,
    out: Out = None,
    cases: Annotated[int, Option(help="How many fresh cases to draw.")] = 1000,
    seed: Annotated[int, Option(help="The seed of the draw; a run's own test uses 0.")] = 1,
    plugins: Plugins = None,
) -> None:
    """Score a model on fresh cases, and outside its range in frequency, amplitude and time."""
    scoring = check(Scoring, {"cases": cases, "seed": seed}, "evaluate")
    from okantk.workflows.evaluation import evaluate_model

    folder = _folder(model, out)
    for table in evaluate_model(api.load_model(model, plugins or ()), scoring, folder):
        show_table(*table)
    say(f"Report: {folder / 'evaluation.html'}")


def explain(
    model: Model,
    out: Out = None,
    edges: Annotated[int, Option(min=1, max=200, help="How many to show of each network.")] = 12,
    plugins: Plugins = None,
) -> None:
    """Plot a model's edge functions by importance, and its trunk's basis functions."""
    from okantk.evaluation.explanation import explain_model

    page = _folder(model, out) / "explanation.html"
    for table in explain_model(api.load_model(model, plugins or ()), page, edges):
        show_table(*table)
    say(f"Report: {page}")


def _folder(model: Path, out: Path | None) -> Path:
    return out or (model if model.is_dir() else model.parent)
