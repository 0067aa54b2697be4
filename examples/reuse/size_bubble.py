"""Infer R0 and the amplitude from noisy radius traces: python size_bubble.py MODEL [TRACES]

The traces come from the solver, at a known frequency and with known noise. The posterior is
sampled by Hamiltonian Monte Carlo through the model, under a uniform prior on the trained range.
Each trace has two chains, and all run as one batch.
"""

import sys

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

import okantk

NOISE = 0.5e-6  # m, in each sample
CHAINS, WARM_UP, DRAWS = 2, 50, 300

model = okantk.load_model(sys.argv[1])
count = int(sys.argv[2]) if sys.argv[2:] else 200
domain, random = model.blueprint.domain, np.random.default_rng(7)
frequency = np.sqrt(np.prod(domain.frequency))
low, high = np.array([domain.initial_radius.between, domain.amplitude]).T

truth = random.uniform(low, high, (count, 2))
drive = okantk.Sine(truth[:, 1], frequency)
clean = okantk.simulate(
    model.blueprint.equation, drive, initial_radius=truth[:, 0], time=model.time
)
traces = (clean.radius + random.normal(0, NOISE, clean.radius.shape)).astype("float32")
unit_wave = okantk.Sine(1.0, frequency).sample(model.time, 0.0).astype("float32")


def radius(position: tf.Tensor) -> tf.Tensor:
    """Map (R0, amplitude), each scaled to [0, 1], to the trace in units of the noise."""
    rest, amplitude = tf.unstack(low + (high - low) * position, axis=-1)
    pressure = model.blueprint.ambient_pressure + amplitude[:, None] * unit_wave
    return model({"pressure": pressure, "initial_radius": rest}) / NOISE


# The posterior is hundreds of times narrower than the prior. Gauss-Newton steps from the best of
# a grid find its peak, and the curvature there gives coordinates in which it is round.
observed = traces / NOISE
grid = np.stack(np.meshgrid(np.linspace(0, 1, 81), np.linspace(0, 1, 7)), -1).reshape(-1, 2)
curves = radius(grid.astype("float32")).numpy().astype(float)
peak = grid[np.argmin(np.sum(curves**2, 1) - 2 * observed @ curves.T, 1)].astype("float32")
for _ in range(8):
    shifts = np.float32(1e-3) * np.eye(2, dtype="float32")
    slopes = np.stack([(radius(peak + s) - radius(peak - s)) / 2e-3 for s in shifts], 1)
    covariance = np.linalg.inv(slopes @ slopes.mT)
    step = covariance @ slopes @ (observed - radius(peak).numpy())[..., None]
    peak = np.clip(peak + step[..., 0], 1e-5, 1 - 1e-5)
spread = np.linalg.cholesky(covariance)


def position(z: tf.Tensor) -> tf.Tensor:
    return peak + tf.linalg.matvec(spread, z)


def log_posterior(z: tf.Tensor) -> tf.Tensor:
    at = position(z)
    misfit = tf.reshape(radius(tf.reshape(at, (-1, 2))), (CHAINS, count, -1)) - observed
    inside = tf.reduce_all((at > 0) & (at < 1), -1)
    return tf.where(inside, -0.5 * tf.reduce_sum(misfit**2, -1), -np.inf)


@tf.function(jit_compile=True)
def sample() -> tuple[tf.Tensor, tf.Tensor]:
    # Two leapfrog steps make a quarter turn of a round posterior, so draws are nearly independent.
    kernel = tfp.mcmc.HamiltonianMonteCarlo(log_posterior, step_size=0.75, num_leapfrog_steps=2)
    return tfp.mcmc.sample_chain(
        DRAWS,
        tf.zeros((CHAINS, count, 2)),
        kernel=kernel,
        num_burnin_steps=WARM_UP,
        trace_fn=lambda _, step: step.is_accepted,
        seed=(0, 0),
    )


z, accepted = sample()
draws = (low + (high - low) * position(z).numpy()).reshape(-1, count, 2)
mixing = np.max(tfp.mcmc.potential_scale_reduction(z))
print(f"{count} traces at {frequency / 1e3:.0f} kHz.")
print(f"{np.mean(accepted):.0%} of the proposals were accepted; the worst R-hat is {mixing:.3f}.")
coverage = {}
for level in (0.5, 0.9, 0.95):
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    coverage[level] = np.mean((lower <= truth) & (truth <= upper), 0)
    width = np.median(upper - lower, 0)
    print(
        f"{level:.0%} intervals cover R0 in {coverage[level][0]:.1%} ({1e9 * width[0]:.3g} nm wide)"
        f" and the amplitude in {coverage[level][1]:.1%} ({width[1] / 1e3:.3g} kPa wide)."
    )
print(
    f"The first: R0 {1e6 * lower[0, 0]:.3f} to {1e6 * upper[0, 0]:.3f} µm, truly "
    f"{1e6 * truth[0, 0]:.3f}; amplitude {lower[0, 1] / 1e3:.1f} to {upper[0, 1] / 1e3:.1f} kPa, "
    f"truly {truth[0, 1] / 1e3:.1f}."
)
