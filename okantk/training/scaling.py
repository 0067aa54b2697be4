"""Fit an operator's pressure encoder to the training set."""

import numpy as np

from okantk.config.blueprint import Blueprint
from okantk.data.dataset import Dataset
from okantk.models import Operator, PressureEncoder
from okantk.training.linear import leading_modes, rms

_PRESSURE_TOLERANCE = 1e-5


def measure_pressure(blueprint: Blueprint, dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the encoder's `scale` and, if the architecture projects, its `components`."""
    acoustic = dataset.pressure - np.float32(blueprint.equation.ambient_pressure)
    scale, architecture = rms(acoustic), blueprint.architecture
    if architecture.operator or not architecture.project_pressure:
        return {"scale": np.array(scale)}
    components, _ = leading_modes(acoustic, acoustic.shape[1], _PRESSURE_TOLERANCE * scale)
    return {"scale": np.array(rms(acoustic @ components)), "components": components}


def load_encoder(encoder: PressureEncoder, measured: dict[str, np.ndarray]) -> None:
    """Give the encoder what `measure_pressure` found."""
    for name, value in measured.items():
        getattr(encoder, name).assign(value)


def encode_all(operator: Operator, dataset: Dataset) -> np.ndarray:
    """Return the features of each waveform in the dataset, followed by its state, if any."""
    features = np.asarray(operator.encode(dataset.pressure))
    return features if dataset.state is None else np.column_stack([features, dataset.state])
