# The physics-informed DeepONet with Rowdy activations (section 4.1), reduced for two cores.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: 50 µm
  duration: 55 µs
  points: 1000
  design: {name: sobol, drives: 4096}

model:
  width: 256
  trunk:
    network: {name: mlp, hidden: [128, 256]}
    basis: {name: rowdy, terms: 2, frequency: 3}
  branch:
    network: {name: mlp, hidden: [128, 128, 128]}
    basis: {name: rowdy, terms: 2}

training:
  name: single_step
  softplus: true
  physics: {data: 1, ode: 1, initial: 1}
  fit: {steps: 1500, batch_size: 128, learning_rate: 0.005}

test:
  cases: 500
