# A two-step DeepOKAN for one 50 µm Keller-Miksis bubble: the setting of the paper's Table 5.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: 50 µm
  duration: 55 µs
  design: {name: sobol, drives: 32768}
  validation: 0.03

model:
  width: 512
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 1000, degree: 5}
  branch:
    network: {name: kan, hidden: [128, 128, 128]}
    basis: {name: rbf, size: 6}

training:
  name: two_step
  skip_degree: 6
  branch: {steps: 20000}

test:
  cases: 2000
  drives: # Table 5
    - {amplitude: 0.1 MPa, frequency: 600 kHz}
    - {amplitude: 0.1 MPa, frequency: 1300 kHz}
    - {amplitude: 0.1 MPa, frequency: 2000 kHz}
    - {amplitude: 0.6 MPa, frequency: 600 kHz}
    - {amplitude: 0.6 MPa, frequency: 1300 kHz}
    - {amplitude: 0.6 MPa, frequency: 2000 kHz}
    - {amplitude: 1 MPa, frequency: 600 kHz}
    - {amplitude: 1 MPa, frequency: 1300 kHz}
    - {amplitude: 1 MPa, frequency: 2000 kHz}
