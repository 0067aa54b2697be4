# The paper's two-step DeepONet with Rowdy activations (section 4.2), reduced for two cores.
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
  name: two_step
  trunk: {steps: 400, batch_size: 256}
  branch: {steps: 2000}

test:
  cases: 500
  drives: [{amplitude: 1 MPa, frequency: 2000 kHz}] # Table 3
