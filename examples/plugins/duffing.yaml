# A windowed operator for the oscillator in duffing.py, through its resonance.
plugins: [duffing.py]
equation: {name: duffing, damping_ratio: 0.1, hardening: 4}

data:
  amplitude: [0.02, 0.3]
  frequency: [0.3 Hz, 2 Hz]
  waveforms: [sine, tones, chirp]
  initial_radius: 1 m
  duration: 10 s
  points: 501
  design: {name: sobol, drives: 2048}

model:
  window: 10
  width: 8
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: chebyshev, degree: 8, squash: false}
  branch:
    network: {name: kan, hidden: [24, 24]}
    basis: rbf

training:
  name: two_step
  skip_degree: 0
  branch: {steps: 15000, batch_size: 512, optimizer: soap, learning_rate: 0.005}
