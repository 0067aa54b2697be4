"""Differentiate the last radius by the pressure and by R0: python gradients.py MODEL"""

import sys

import numpy as np
import tensorflow as tf

import okantk

model = okantk.load_model(sys.argv[1])  # It must have a range of radii.
domain = model.blueprint.domain
amplitude, frequency = np.mean(domain.amplitude), np.mean(domain.frequency)
rest = np.mean(domain.initial_radius.values)
unit_wave = okantk.Sine(1.0, frequency).sample(model.time, ambient_pressure=0.0)

inputs = {
    "pressure": tf.constant(1e5 + amplitude * unit_wave, "float32"),
    "initial_radius": tf.constant([rest], "float32"),
}
with tf.GradientTape() as tape:
    tape.watch(inputs)
    last = model(inputs)[0, -1]
slopes = tape.gradient(last, inputs)

# A model of sines knows the gradient only along changes that leave a sine, such as its amplitude.
by_amplitude, by_radius = np.sum(slopes["pressure"] * unit_wave), float(slopes["initial_radius"][0])
drive = okantk.Sine(amplitude + np.array([0, 1, 0]), frequency)
radii = rest + np.array([0, 0, 1e-10])
ends = okantk.simulate("keller_miksis", drive, initial_radius=radii, time=model.time).radius[:, -1]
solved = (ends[1:] - ends[0]) / [1, 1e-10]
print(f"dR/dA:  {by_amplitude:.4g} m/Pa by the model, {solved[0]:.4g} by the solver.")
print(f"dR/dR0: {by_radius:.4g} by the model, {solved[1]:.4g} by the solver.")
