"""Put a model inside another, from a sine's parameters to Rmax/R0: python nest.py MODEL"""

import sys

import keras
import numpy as np

import okantk

bubble = okantk.load_model(sys.argv[1])
amplitude, frequency, rest = (keras.Input((1,), name=name) for name in ("A", "f", "R0"))
angle = frequency * (2 * np.pi * bubble.time[None]).astype("float32")
radius = bubble({"pressure": 1e5 - amplitude * keras.ops.sin(angle), "initial_radius": rest})
expansion = keras.Model([amplitude, frequency, rest], keras.ops.max(radius / rest, axis=1))

domain = bubble.blueprint.domain
query = np.mean(domain.amplitude), np.mean(domain.frequency), domain.initial_radius.values[0]
found = expansion.predict([np.array([[value]]) for value in query], verbose=0)[0]
drive = okantk.Sine(*query[:2])
solved = okantk.simulate("keller_miksis", drive, initial_radius=query[2], time=bubble.time)
print(f"Rmax/R0: {found:.5f} by the model, {solved.max_expansion[0]:.5f} by the solver.")
