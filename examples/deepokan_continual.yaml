# The paper's two-step DeepOKAN (section 4.3), reduced for two cores: a spline KAN trunk
# learns three bands of frequency in turn, by gradient descent, and an RBF branch follows.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: 50 µm
  duration: 55 µs
  points: 1000
  design: {name: sobol, drives: 2048}

model:
  width: 256
  trunk:
    network: {name: kan, hidden: [32], residual: true}
    basis: {name: spline, intervals: 40, degree: 2}
  branch:
    network: {name: kan, hidden: [64, 64]}
    basis: {name: rbf, size: 6}

training:
  name: continual
  bands: [0.25, 0.25, 0.5]
  reminder: 1
  trunk:
    steps: 2400
    batch_size: 256
    learning_rate: 0.01
    coefficients: learned
    refinements: 1
    grid_update: true
  branch: {steps: 1000}

test:
  cases: 500
  drives: # Figures 17 and 18
    - {amplitude: 0.8 MPa, frequency: 491 kHz}
    - {amplitude: 1.1 MPa, frequency: 1928 kHz}
