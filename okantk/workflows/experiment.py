"""Experiment → dataset → operator → model.keras → metrics and report."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from okantk.config.experiment import Experiment
from okantk.files import write_text
from okantk.monitor import Monitor
from okantk.workflows.folder import (
    CHECKPOINTS,
    METRICS,
    MODEL,
    REPORT,
    claim,
    drop_checkpoints,
    resolved_config,
)

_CALIBRATION_CASES = 2000


def run_experiment(
    experiment: Experiment,
    folder: Path,
    monitor: Monitor | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Train, save and score a model in `folder`, and return its metrics."""
    with claim(folder, experiment, resume=resume, overwrite=overwrite):
        # The metrics are written last, so they mark a run that has finished.
        if not (folder / METRICS).exists():
            metrics = _train_and_score(experiment, folder, monitor or Monitor())
            write_text(folder / METRICS, json.dumps(metrics, indent=2) + "\n")
        drop_checkpoints(folder)
        return json.loads((folder / METRICS).read_text(encoding="utf-8"))


def _train_and_score(experiment: Experiment, folder: Path, monitor: Monitor) -> dict[str, Any]:
    # These load Keras, which a folder that is refused should not have to wait for.
    from okantk.backend import describe_device
    from okantk.data.design import calibration_cases
    from okantk.data.generation import generate
    from okantk.evaluation.checking import calibrate
    from okantk.evaluation.metrics import score
    from okantk.evaluation.report import write_report
    from okantk.models.storage import write_model
    from okantk.training import Session
    from okantk.training.windows import train_operator

    monitor.say(f"Device: {describe_device()}")
    test, blueprint = experiment.test, experiment.blueprint
    windowed = experiment.model.window is not None
    data, failures = generate(experiment.equation, experiment.data, test.drives, monitor, windowed)
    session = Session(experiment.seed, monitor, folder / CHECKPOINTS)
    model = train_operator(experiment.training, blueprint, data, session)
    with monitor.task("calibration"):
        count = min(_CALIBRATION_CASES, len(data.training))
        model.calibration = calibrate(model, calibration_cases(blueprint.domain, count))
    write_model(model, folder / MODEL)

    with monitor.task("test and report"):
        fresh, scores = score([model], test)
        spectra = session.notes.pop("singular_values", {})
        metrics = {
            "okantk": version("okantk"),
            "device": describe_device(),
            "weights": model.count_params(),
            "training_seconds": sum(session.seconds.values()),
            "stage_seconds": session.seconds,
            "stage_steps": {name: int(rows[-1, 0]) for name, rows in session.histories.items()},
            "training_drives": len(data.training),
            "failed_drives": failures,
            **session.notes,
            **scores,
        }
        listing = resolved_config(experiment)
        write_report(folder / REPORT, model, metrics, fresh, session.histories, spectra, listing)
    return metrics
