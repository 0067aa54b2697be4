"""The spline KAN layer beside jaxKAN's, both compiled: python benchmarks/spline_layer.py [G ...]

Both layers get the same weights and a SiLU residual, and the backward pass gives the gradients
of the weights and of the inputs. The last column is how far the two results differ.
"""

import sys

import jax
import numpy as np
from flax import nnx
from jaxkan.layers.Spline import SplineLayer
from timing import race

from okantk import backend, ops
from okantk_plugins.bases.spline import Spline
from okantk_plugins.networks.kan_layers import KanLayer

ROWS, WIDTH, DEGREE = 10_000, 150, 2


def compare(intervals: int) -> str:
    """Return one row of the table."""
    x = np.random.default_rng(0).uniform(-1, 1, (ROWS, WIDTH)).astype("float32")
    peer = SplineLayer(WIDTH, WIDTH, k=DEGREE, G=intervals)
    graph, parameters, rest = nnx.split(peer, nnx.Param, ...)
    ours = KanLayer(WIDTH, Spline(intervals=intervals, degree=DEGREE), residual=True)
    ours.build(x.shape)
    ours.kernel.assign(np.transpose(peer.c_basis[...] * peer.c_spl[...][..., None], (1, 2, 0)))
    ours.shortcut.assign(np.transpose(peer.c_res[...]))

    def peer_loss(parameters: nnx.State, x: jax.Array) -> jax.Array:
        return (nnx.merge(graph, parameters, rest)(x) ** 2).sum()

    apply = backend.pure(ours, ours.trainable_variables)
    our_step = backend.jit(backend.value_and_grad(lambda v: ops.sum(apply(v[1:], v[0]) ** 2)))
    peer_step = jax.jit(jax.value_and_grad(peer_loss, (0, 1)))
    our_values = [ops.convert_to_tensor(x), *backend.values_of(ours.trainable_variables)]
    peer_values = (parameters, jax.numpy.asarray(x))
    seconds = race(
        {
            "okantk": lambda: [np.asarray(slope) for slope in our_step(our_values)[1]],
            "jaxKAN": lambda: jax.block_until_ready(peer_step(*peer_values)),
        }
    )
    slope, peer_slope = np.asarray(our_step(our_values)[1][0]), peer_step(*peer_values)[1][1]
    gap = np.linalg.norm(slope - peer_slope) / np.linalg.norm(peer_slope)
    our_time, peer_time = seconds.values()
    cells = (intervals, f"{our_time:.3f} s", f"{peer_time:.3f} s", f"{peer_time / our_time:.1f}×")
    return f"| {' | '.join(map(str, cells))} | {gap:.0e} |"


if __name__ == "__main__":
    print(f"{ROWS:,} × {WIDTH} → {WIDTH}, k = {DEGREE}, on {backend.describe_device()}\n")
    print("| G | okantk | jaxKAN | Speed-up | Difference |\n| --- | --- | --- | --- | --- |")
    for grid in sys.argv[1:] or ["40"]:
        print(compare(int(grid)), flush=True)
