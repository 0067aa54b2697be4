"""The models, cases and measure of error that the benchmarks share."""

import os
from pathlib import Path

import numpy as np

import okantk

EXAMPLES = Path(__file__).parent.parent / "examples"
TIME = np.linspace(0, 55e-6, 2000)


def trained(example: str) -> Path:
    """Return the example's run, under `RUNS` or else runs/. It is trained if it is not there."""
    folder = Path(os.environ.get("RUNS", "runs"), example)
    okantk.run(EXAMPLES / f"{example}.yaml", folder, resume=True)
    return folder


def uniform_cases(count: int, seed: int = 2027) -> tuple[okantk.Sine, np.ndarray]:
    """Draw sines and radii over the paper's range."""
    uniform = np.random.default_rng(seed).uniform
    drive = okantk.Sine(uniform(1e5, 1e6, count), uniform(2e5, 2e6, count))
    return drive, uniform(50e-6, 90e-6, count)


def errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each row's relative L2 error."""
    return np.linalg.norm(found - truth, axis=1) / np.linalg.norm(truth, axis=1)
