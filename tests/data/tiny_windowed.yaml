# The windowed job in miniature.
equation: keller_miksis
data:
  amplitude: [20 kPa, 200 kPa]
  frequency: [300 kHz, 600 kHz]
  also: [{amplitude: [1 kPa, 20 kPa], frequency: [40 kHz, 300 kHz]}]
  waveforms: [sine, tones, chirp, burst, noise]
  initial_radius: [50 um, 70 um]
  duration: 20 us
  points: 200
  design: {name: sobol, drives: 512}
model:
  window: 8
  width: 8
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 4, degree: 5}
  branch:
    network: {name: kan, hidden: [16]}
    basis: rbf
training:
  name: two_step
  skip_degree: 0
  branch: {steps: 10000, batch_size: 256, optimizer: soap, learning_rate: 0.01}
test:
  cases: 40
  sets:
    long: {amplitude: [20 kPa, 200 kPa], frequency: [300 kHz, 600 kHz], duration: 80 us}
