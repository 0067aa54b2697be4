"""Train one of DeepXDE's or neuraloperator's networks on PyTorch, for a fixed time.

    python benchmarks/peer_operators.py DATA.npz NAME SECONDS [OPTION=VALUE ...]

It prints the median and the mean error in percent, on the validation and on the test set, as JSON.
The networks are the libraries' own. All get what okantk's own training has: scaled data, a
per-trajectory norm as the loss, and a learning rate that falls to zero with the time.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.interpolate import make_interp_spline

os.environ["DDE_BACKEND"] = "pytorch"

Forward = Callable[[torch.Tensor], torch.Tensor]
Built = tuple[torch.nn.Module, Forward]
STRIDE = 5  # 400 sensors still hold the waveform, at 3.6 samples a period.


def deeponet(targets: np.ndarray, width: int, depth: int, tones: int) -> Built:
    """DeepXDE's DeepONet, with Fourier features of time so that its trunk can hold the ripple."""
    from deepxde.nn import DeepONetCartesianProd

    points = targets.shape[1]
    angle = np.pi * np.outer(np.linspace(0, 1, points), np.arange(tones))
    features = torch.tensor(np.hstack([np.cos(angle), np.sin(angle)]), dtype=torch.float32)
    branch, trunk = [points, *[width] * depth], [2 * tones, width]
    net = DeepONetCartesianProd(branch, trunk, "silu", "Glorot normal")
    return net, lambda x: net((x, features)) / width**0.5


def pod_deeponet(targets: np.ndarray, width: int, depth: int, modes: int) -> Built:
    """DeepXDE's POD-DeepONet, with each mode scaled by the root of its singular value."""
    from deepxde.nn import PODDeepONet

    weighted = targets / (np.linalg.norm(targets, axis=1, keepdims=True) + 1e-9)
    _, values, vectors = np.linalg.svd(weighted, full_matrices=False)
    basis = vectors[:modes].T * np.sqrt(values[:modes] / values[0] * targets.shape[1])
    layers = [targets.shape[1], *[width] * depth, modes]
    net = PODDeepONet(basis.astype("float32"), layers, "silu", "Glorot normal")
    return net, lambda x: net((x, None))


def fno(targets: np.ndarray, width: int, depth: int, modes: int, patch: int) -> Built:
    """neuraloperator's FNO, padded as a waveform is not periodic, with samples as channels."""
    from neuralop.models import FNO

    net = FNO((modes,), patch, patch, width, depth, domain_padding=0.25)

    def forward(x: torch.Tensor) -> torch.Tensor:
        return net(x.reshape(len(x), -1, patch).mT).mT.reshape(len(x), -1)

    return net, forward


# Each is the best of 6 to 10 trials of 30 s, by the median on the validation set.
PEERS: dict[str, tuple[Callable[..., Built], dict[str, Any]]] = {
    "deeponet": (deeponet, {"rate": 6e-3, "batch": 256, "width": 320, "depth": 2, "tones": 240}),
    "pod_deeponet": (
        pod_deeponet,
        {"rate": 5e-3, "batch": 256, "width": 512, "depth": 2, "modes": 256},
    ),
    "fno": (fno, {"rate": 0.012, "batch": 32, "width": 48, "depth": 2, "modes": 16, "patch": 20}),
}


def train(data: Any, name: str, seconds: float, changes: dict[str, Any]) -> dict[str, Any]:
    """Train for that long, and return the errors of R."""
    build, options = PEERS[name][0], PEERS[name][1] | changes
    rate, batch = options.pop("rate"), options.pop("batch")
    points = data["training_deviation"].shape[1]
    kept = np.arange(STRIDE // 2, points, STRIDE)
    acoustic, targets = data["training_acoustic"][:, kept], data["training_deviation"][:, kept]
    input_scale, output_scale = acoustic.std(), np.median(targets.std(1))
    x, y = torch.tensor(acoustic / input_scale), torch.tensor(targets / output_scale)
    weights = 1 / (y.std(1) + 0.1)
    torch.manual_seed(0)
    net, forward = build(targets, **options)
    optimizer, began = torch.optim.Adam(net.parameters(), rate, (0.9, 0.99)), time.monotonic()
    while (done := (time.monotonic() - began) / seconds) < 1:
        optimizer.param_groups[0]["lr"] = rate * min(done / 0.02, 1) * (1 - done)
        rows = torch.randint(len(x), (batch,))
        loss = (weights[rows] * (forward(x[rows]) - y[rows]).square().mean(1).sqrt()).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    scores = {}
    for part in ("validation", "test"):
        inputs = torch.tensor(data[f"{part}_acoustic"][:, kept] / input_scale)
        with torch.no_grad():
            coarse = output_scale * torch.cat([forward(rows) for rows in inputs.split(256)]).numpy()
        guess = make_interp_spline(kept, coarse, k=7, axis=1)(np.arange(points))
        truth = data[f"{part}_deviation"]
        errors = 100 * np.linalg.norm(guess - truth, axis=1) / np.linalg.norm(1 + truth, axis=1)
        scores[part] = {"median": np.median(errors), "mean": errors.mean()}
    return scores


if __name__ == "__main__":
    path, name, seconds, *assignments = sys.argv[1:]
    changes = {key: json.loads(value) for key, value in (a.split("=") for a in assignments)}
    print(json.dumps(train(dict(np.load(path)), name, float(seconds), changes)))
