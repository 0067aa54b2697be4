"""A run's folder: one run at a time, and nothing overwritten unasked."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from okantk.config.experiment import Experiment
from okantk.config.reading import differences, read_yaml
from okantk.errors import OkantkError
from okantk.files import write_text

CONFIG, MODEL, METRICS, REPORT = "config.yaml", "model.keras", "metrics.json", "report.html"
CHECKPOINTS = ".okantk-checkpoints"


def resolved_config(experiment: Experiment) -> str:
    """Return the experiment as YAML, with every default, in SI units."""
    return yaml.safe_dump(experiment.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


@contextmanager
def claim(folder: Path, experiment: Experiment, *, resume: bool, overwrite: bool) -> Iterator[None]:
    """Hold `folder` for this run, and put the resolved configuration in it."""
    if resume and overwrite:
        raise OkantkError("Choose one of --resume and --overwrite.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise OkantkError(f"Another run is writing to {folder}. Choose another --out.") from None
    try:
        config = resolved_config(experiment)
        if overwrite:
            for name in (METRICS, REPORT, MODEL):
                (folder / name).unlink(missing_ok=True)
            drop_checkpoints(folder)
        elif resume and (folder / CONFIG).exists():
            if changed := differences(read_yaml(folder / CONFIG), yaml.safe_load(config)):
                raise OkantkError(
                    f"The run in {folder} has another configuration: {'; '.join(changed)}."
                )
        elif any(
            (folder / name).exists() for name in (CONFIG, MODEL, METRICS, REPORT, CHECKPOINTS)
        ):
            raise OkantkError(
                f"{folder} already holds a run. "
                "Add --resume to go on with it or --overwrite to replace it, or choose an --out."
            )
        write_text(folder / CONFIG, config)
        yield
    finally:
        lock.release()


def drop_checkpoints(folder: Path) -> None:
    """Delete the checkpoints, which only an unfinished run needs."""
    if (folder / CHECKPOINTS).exists():
        shutil.rmtree(folder / CHECKPOINTS)
