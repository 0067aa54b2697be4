"""Run every member of a study, whatever happens to the others, and summarise them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from okantk.config.experiment import load_experiment
from okantk.config.study import Member
from okantk.evaluation.study_summary import Results, write_summary
from okantk.evaluation.tables import Table
from okantk.monitor import Monitor
from okantk.workflows.experiment import run_experiment


def run_study(
    members: Sequence[Member], folder: Path, monitor: Monitor
) -> tuple[list[Table], dict[str, str]]:
    """Return the summary's tables, and the cause for each member that failed.

    A member that has finished is skipped, and one that was broken off goes on.
    """
    results: Results = {member.variant: [] for member in members}
    failures: dict[str, str] = {}
    folds: dict[tuple[str, int], list[Member]] = defaultdict(list)
    worker = _Worker(failures, monitor)
    try:
        for number, member in enumerate(members, 1):
            monitor.say(f"[{number}/{len(members)}] {member.folder}")
            if metrics := worker.attempt(str(member.folder), _run_member, member, folder, monitor):
                results[member.variant].append(metrics)
            if member.fold is not None:
                folds[member.variant, member.seed].append(member)
        for (variant, seed), group in folds.items():
            if not any(str(member.folder) in failures for member in group):
                name = f"{variant}, folds averaged"
                if metrics := worker.attempt(f"{name}, seed {seed}", _average, group, folder):
                    results.setdefault(name, []).append(metrics)
    finally:
        worker.close()
    return write_summary(folder, results, failures), failures


class _Worker:
    """Another process, so that even a crash or a lack of memory costs only one member."""

    def __init__(self, failures: dict[str, str], monitor: Monitor) -> None:
        self.failures, self.monitor = failures, monitor
        self.pool: ProcessPoolExecutor | None = None

    def attempt(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return the function's result, or record why there is none."""
        self.pool = self.pool or ProcessPoolExecutor(1, get_context("spawn"))
        try:
            return self.pool.submit(function, *arguments).result()
        except Exception as error:
            self.failures[name] = f"{type(error).__name__}: {error}"
            self.monitor.say(f"{name} failed. {self.failures[name]}")
            if isinstance(error, BrokenExecutor):
                self.close()
            return None

    def close(self) -> None:
        """End the process."""
        if self.pool:
            self.pool.shutdown(cancel_futures=True)
        self.pool = None


def _run_member(member: Member, folder: Path, monitor: Monitor) -> dict[str, Any]:
    experiment = load_experiment(member.config, member.overrides)
    return run_experiment(experiment, folder / member.folder, monitor, resume=True)


def _average(group: Sequence[Member], folder: Path) -> dict[str, Any]:
    """Score the mean of the predictions of one seed's folds. Their costs add up."""
    from okantk.api import load_model
    from okantk.evaluation.metrics import score

    experiment = load_experiment(group[0].config, group[0].overrides)
    models = [load_model(folder / member.folder, experiment.plugins) for member in group]
    runs = [_run_member(member, folder, Monitor()) for member in group]
    costs = {key: sum(run[key] for run in runs) for key in ("weights", "training_seconds")}
    return {**costs, **score(models, experiment.test)[1]}
