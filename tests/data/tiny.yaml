# The main job in miniature: the same parts on a short, gentle problem.
equation: keller_miksis
data:
  amplitude: [50 kPa, 300 kPa]
  frequency: [300 kHz, 600 kHz]
  initial_radius: [50 um, 70 um]
  duration: 10 us
  points: 96
  design: {name: sobol, drives: 256}
  radii: 6
model:
  width: 48
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 40, degree: 3}
    radius_basis: {name: spline, intervals: 3}
  branch:
    network: {name: kan, hidden: [8]}
    basis: rbf
training:
  name: two_step
  branch: {steps: 100, batch_size: 32}
test:
  cases: 64
  drives: [{amplitude: 200 kPa, frequency: 467 kHz}]
