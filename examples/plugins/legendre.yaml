# The quick start's model, with a branch made of the basis in legendre.py.
plugins: [legendre.py]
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
    basis: {name: legendre, size: 4}

training:
  name: two_step
  branch: {steps: 2000}
