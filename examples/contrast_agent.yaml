# A windowed operator for a lipid-coated microbubble under diagnostic bursts.
equation:
  name: keller_miksis
  polytropic_exponent: 1.07
  shell_elasticity: 0.5 N/m
  shell_viscosity: 5e-9 kg/s
  initial_surface_tension: 0.02 N/m

data:
  amplitude: [5 kPa, 100 kPa]
  frequency: [1 MHz, 5 MHz]
  waveforms: burst
  initial_radius: [1 µm, 4 µm]
  duration: 6 µs
  points: 2000
  design: {name: sobol, drives: 8192}
  tolerance: 1e-8

model:
  window: 10
  width: 8
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 6, degree: 5}
  branch:
    network: {name: mlp, hidden: [64, 64, 64]}
    basis: {name: activation, function: silu}

training:
  name: two_step
  skip_degree: 0
  branch:
    steps: 60000
    batch_size: 1024
    optimizer: {name: soap, beta_1: 0.98, beta_2: 0.997}
    learning_rate: 0.005
