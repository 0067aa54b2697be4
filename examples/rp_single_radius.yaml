# A two-step DeepOKAN for one 50 µm Rayleigh-Plesset bubble (section 5.1 of the paper).
equation: rayleigh_plesset

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: 50 µm
  duration: 50 µs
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
  drives: [{amplitude: 0.4 MPa, frequency: 1800 kHz}] # Figure 6
