# The operator transformer, one of the baselines of the paper's Table 5.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: 50 µm
  duration: 55 µs
  design: {name: sobol, drives: 8192}

model:
  operator: {network: oformer}

training:
  name: single_step
  fit: {time: 90 s, batch_size: 8, learning_rate: 0.002, clip_norm: 1}
