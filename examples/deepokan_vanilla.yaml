# A vanilla DeepOKAN at five radii (section 5.4.2 of the paper), reduced for two cores.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: {only: [50 µm, 60 µm, 70 µm, 80 µm, 90 µm]}
  duration: 55 µs
  points: 1000
  design: {name: sobol, drives: 2048}

model:
  width: 64
  trunk:
    network: {name: kan, hidden: [16, 32]}
    basis: {name: rbf, size: 6}
  branch:
    network: {name: kan, hidden: [64, 64]}
    basis: {name: rbf, size: 6}

training:
  name: single_step
  fit: {steps: 3000, batch_size: 64, learning_rate: 0.005}

test:
  cases: 500
  drives: [{amplitude: 1 MPa, frequency: 1800 kHz}] # Figure 21
