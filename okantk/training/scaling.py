"""Fit an operator's pressure encoder to the training set."""

from typing import Any

import numpy as np

from okantk.config.blueprint import Blueprint
from okantk.data.dataset import Dataset
from okantk.models import Operator, PressureEncoder
from okantk.training.linear import leading_modes, rms
from okantk.training.session import Session

_PRESSURE_TOLERANCE = 1e-5
_BLOCK_TOLERANCE = 5e-7


def measure_pressure(blueprint: Blueprint, dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the encoder's `scale` and, if the architecture projects, its `components`."""
    acoustic = dataset.pressure - np.float32(blueprint.ambient_pressure)
    scale, architecture = rms(acoustic), blueprint.architecture
    if architecture.operator or not architecture.project_pressure:
        return {"scale": np.array(scale)}
    components, _ = leading_modes(acoustic, acoustic.shape[1], _PRESSURE_TOLERANCE * scale)
    return {"scale": np.array(rms(acoustic @ components)), "components": components}


def fit_encoder(
    blueprint: Blueprint, dataset: Dataset, session: Session
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return what `load_encoder` takes, and the keys of a `Layout` that go with it."""
    measured = session.once("pressure modes", lambda: measure_pressure(blueprint, dataset))
    if (components := measured.get("components")) is None:
        return measured, {"pressure_modes": None}
    points, modes = components.shape
    layout: dict[str, Any] = {"pressure_modes": modes}
    # Blocks pay only on long waveforms, and there at about a tenth of the length.
    lengths = [n for n in range(points // 20, points // 5) if n >= 32 and points % n == 0]
    if lengths:
        length = min(lengths, key=lambda n: abs(n - points / 10))
        acoustic = dataset.pressure.reshape(-1, length) - np.float32(blueprint.ambient_pressure)
        basis = leading_modes(acoustic, length, _BLOCK_TOLERANCE * rms(acoustic))[0]
        if 2 * basis.shape[1] * (1 + modes / length) < modes:
            reduced = basis.T @ components.reshape(-1, length, modes)
            measured |= {"components": reduced.reshape(-1, modes), "block_basis": basis}
            layout["pressure_blocks"] = basis.shape
    return measured, layout


def load_encoder(encoder: PressureEncoder, measured: dict[str, np.ndarray]) -> None:
    """Give the encoder what `fit_encoder` or `measure_pressure` found."""
    for name, value in measured.items():
        getattr(encoder, name).assign(value)


def encode_all(operator: Operator, dataset: Dataset) -> np.ndarray:
    """Return the features of each waveform in the dataset, followed by its state, if any."""
    features = np.asarray(operator.encode(dataset.pressure))
    return features if dataset.state is None else np.column_stack([features, dataset.state])
