# A two-step DeepOKAN for the Keller-Miksis equation, for any radius from 50 to 90 µm.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: [50 µm, 90 µm]
  duration: 55 µs
  points: 2000
  design: {name: sobol, drives: 8192}
  radii: 32

model:
  width: 1280 # at most; the singular values may ask for fewer
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 1000, degree: 5} # in t
    radius_basis: {name: spline, intervals: 25} # in R0
  branch:
    network: {name: kan, hidden: [64, 64, 64]}
    basis: {name: rbf, size: 5}

training:
  name: two_step
  tolerance: 1.5e-5
  skip_degree: 2
  branch_width: 160
  branch: {steps: 40000, learning_rate: 0.003}

test:
  cases: 2000
  drives: # the paper's Figures 13 and 14
    - {amplitude: 0.4 MPa, frequency: 467 kHz}
    - {amplitude: 0.3 MPa, frequency: 1800 kHz}
