"""The KAN layers beside jaxKAN's, both compiled: 10,000 × 150 → 150, forward and backward.

Both get the same weights, and the backward pass gives the gradients of the weights and of the
inputs. The spline layers have degree 2 and a SiLU residual.
"""

import jax
import numpy as np
from flax import nnx
from jaxkan.layers.RBF import RBFLayer
from jaxkan.layers.Spline import SplineLayer
from timing import brief, header, race, row

from okantk import backend, ops
from okantk_plugins.bases.rbf import Rbf
from okantk_plugins.bases.spline import Spline
from okantk_plugins.networks.kan_layers import KanLayer

X = np.random.default_rng(0).uniform(-1, 1, (10_000, 150)).astype("float32")
WIDTH = X.shape[1]


def splines(intervals: int) -> tuple[KanLayer, nnx.Module]:
    """Return two layers that compute the same."""
    peer = SplineLayer(WIDTH, WIDTH, k=2, G=intervals)
    ours = KanLayer(WIDTH, Spline(intervals=intervals, degree=2), residual=True)
    ours.build(X.shape)
    ours.kernel.assign(np.transpose(peer.c_basis[...] * peer.c_spl[...][..., None], (1, 2, 0)))
    ours.shortcut.assign(np.transpose(peer.c_res[...]))
    return ours, peer


def gaussians(size: int) -> tuple[KanLayer, nnx.Module]:
    """Return two layers that compute the same. Our Gaussians are lowered to vanish at 0."""
    peer = RBFLayer(WIDTH, WIDTH, D=size)
    ours = KanLayer(WIDTH, Rbf(size=size, width=2**0.5))
    ours.build(X.shape)
    ours.kernel.assign(np.transpose(peer.c_basis[...], (1, 2, 0)))
    ours.bias.assign(np.asarray(peer(np.zeros((1, WIDTH), "float32")))[0])
    return ours, peer


def compare(name: str, ours: KanLayer, peer: nnx.Module) -> None:
    """Print one row."""
    graph, parameters, rest = nnx.split(peer, nnx.Param, ...)

    def peer_loss(parameters: nnx.State, x: jax.Array) -> jax.Array:
        return (nnx.merge(graph, parameters, rest)(x) ** 2).sum()

    apply = backend.pure(ours, ours.trainable_variables)
    our_step = backend.jit(backend.value_and_grad(lambda v: ops.sum(apply(v[1:], v[0]) ** 2)))
    peer_step = jax.jit(jax.value_and_grad(peer_loss, (0, 1)))
    our_values = [ops.convert_to_tensor(X), *backend.values_of(ours.trainable_variables)]
    peer_values = (parameters, jax.numpy.asarray(X))
    slope, peer_slope = np.asarray(our_step(our_values)[1][0]), peer_step(*peer_values)[1][1]
    gap = np.linalg.norm(slope - peer_slope) / np.linalg.norm(peer_slope)
    rivals = {
        "okantk": lambda: [np.asarray(slope) for slope in our_step(our_values)[1]],
        "jaxKAN": lambda: jax.block_until_ready(peer_step(*peer_values)),
    }
    our_time, peer_time = race(
        rivals, 2 if ours.basis.size > 100 else 5, warm=True, settle=True
    ).values()
    row(name, brief(our_time), brief(peer_time), f"{peer_time / our_time:.1f}×", f"{gap:.0e}")


if __name__ == "__main__":
    header("Layer", "okantk", "jaxKAN", "Faster by", "Gradients differ by")
    for kind, make in (("Spline", splines), ("RBF", gaussians)):
        for size in (5, 40, 200):
            compare(f"{kind}, G = {size}", *make(size))
