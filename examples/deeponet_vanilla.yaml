# A vanilla DeepONet (section 3 of the paper), reduced for two cores.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: 50 µm
  duration: 55 µs
  points: 1000
  design: {name: sobol, drives: 4096}

model:
  width: 128
  trunk:
    network: {name: mlp, hidden: [64, 64, 128]}
    basis: {name: activation, function: relu}
  branch:
    network: {name: mlp, hidden: [128, 128, 128]}
    basis: {name: activation, function: relu}

training:
  name: single_step
  fit: {steps: 10000, batch_size: 64, learning_rate: 0.005}

test:
  cases: 500
