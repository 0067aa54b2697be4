"""Score a stored model, inside its range and outside."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from okantk.config.data import Scoring
from okantk.evaluation import extrapolation, figures
from okantk.evaluation.metrics import score
from okantk.evaluation.page import write_page
from okantk.evaluation.tables import Table, drive_table, error_table
from okantk.files import write_text
from okantk.models import Operator
from okantk.units import show


def evaluate_model(model: Operator, scoring: Scoring, folder: Path) -> list[Table]:
    """Write `evaluation.json` and `evaluation.html`, and return their tables."""
    domain = model.blueprint.domain
    fresh, metrics = score([model], scoring)
    frequency, amplitude = extrapolation.in_frequency(model), extrapolation.in_amplitude(model)
    sweeps = {"frequency": frequency, "amplitude": amplitude}
    drawn = {
        "Error over amplitude and frequency": figures.error_map(fresh),
        "Extrapolation": figures.sweeps(frequency, amplitude, domain),
        "Past the highest frequency": figures.trajectories(frequency, {"near": -2, "far": -1}),
        "Past the highest amplitude": figures.trajectories(amplitude, {"near": -3, "far": -1}),
    }
    paragraphs = [f"Errors of the bare network, which was trained on {domain.describe()}."]
    if (longer := extrapolation.in_time(model)) is None:
        paragraphs.append("It has no trunk, and so no output past the trained duration.")
    else:
        for name, part in (("within", np.s_[: domain.points]), ("past", np.s_[domain.points :])):
            sweeps[f"time, {name} {show(domain.duration, 's')}"] = replace(
                longer,
                time=longer.time[part],
                truth=longer.truth[:, part],
                guess=longer.guess[:, part],
            )
        rows = {f"case {row + 1}": row for row in range(len(longer.truth))}
        drawn["Past the trained duration"] = figures.trajectories(longer, rows)
    beyond = {name: sweep.by_case() for name, sweep in sweeps.items()}
    tables = [error_table(metrics["test"])]
    tables += [drive_table(f"Extrapolation in {name}", cases) for name, cases in beyond.items()]
    result = {"test": metrics["test"], "extrapolation": beyond}
    write_text(folder / "evaluation.json", json.dumps(result, indent=2) + "\n")
    write_page(folder / "evaluation.html", "Evaluation", paragraphs, tables, drawn)
    return tables
