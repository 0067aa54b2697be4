# A small two-step DeepOKAN for one 50 µm bubble. It trains in under a minute on two cores.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: 50 µm
  duration: 55 µs
  design: {name: sobol, drives: 4096}

model:
  width: 384
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 800, degree: 5}
  branch:
    network: {name: kan, hidden: [64, 64]}
    basis: rbf

training:
  name: two_step
  branch: {steps: 4000}
