"""Metrics as tables of text, for the terminal and for pages alike."""

from typing import Any, NamedTuple

from okantk.evaluation.metrics import LABELS, STATISTICS
from okantk.units import show


class Table(NamedTuple):
    """A title, a header and rows, all plain text."""

    title: str
    header: list[str]
    rows: list[list[str]]


def name_drive(amplitude: float, frequency: float) -> str:
    """Name a drive, as in `400 kPa, 467 kHz`."""
    return f"{show(float(f'{amplitude:.4g}'), 'Pa')}, {show(float(f'{frequency:.4g}'), 'Hz')}"


def error_table(summary: dict[str, Any]) -> Table:
    """Tabulate `Comparison.summary`."""
    rows = [
        [label, *(f"{summary[key][name]:.3g}" for name in STATISTICS)]
        for key, label in LABELS.items()
    ]
    title = f"Relative error in %, on {summary['cases']:,} fresh cases"
    if summary["solver_failures"]:
        title += f" (the solver failed on {summary['solver_failures']} more)"
    return Table(title, ["error of", *STATISTICS.values()], rows)


def drive_table(title: str, cases: list[dict[str, float]]) -> Table:
    """Tabulate `Comparison.by_case`, with each drive's worst over its radii."""
    drives: dict[str, list[dict[str, float]]] = {}
    for case in cases:
        drives.setdefault(name_drive(case["amplitude"], case["frequency"]), []).append(case)
    rows = [
        [
            name,
            f"{max(case['radius'] for case in group):.3g}",
            f"{1e6 * max(case['largest_deviation'] for case in group):.3g}",
        ]
        for name, group in drives.items()
    ]
    return Table(title, ["drive", "error of R, %", "largest deviation, µm"], rows)


def run_tables(metrics: dict[str, Any]) -> list[Table]:
    """Return the tables of a run's `metrics.json`."""
    tables = [error_table(metrics["test"])]
    if metrics["drives"]:
        tables.append(drive_table("Named drives, at their worst radius", metrics["drives"]))
    return tables
