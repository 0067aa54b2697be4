# A windowed operator: any duration, any waveform in its band, and resonance too.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  also: # around resonance
    - {amplitude: [2 kPa, 70 kPa], frequency: [25 kHz, 200 kHz]}
    - {amplitude: [10 kPa, 45 kPa], frequency: [28 kHz, 85 kHz]}
  waveforms: [sine, sine, tones, chirp, burst, noise]
  initial_radius: [50 µm, 90 µm]
  duration: 110 µs
  points: 3999 # the paper's spacing
  design: {name: sobol, drives: 12288, log_frequency: false}
  tolerance: 1e-9

model:
  window: 20
  width: 14
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 14, degree: 7}
  branch:
    network: {name: mlp, hidden: [56, 56, 56, 56]}
    basis: {name: activation, function: silu}

training:
  name: two_step
  tolerance: 1e-8
  skip_degree: 0
  branch:
    steps: 200000
    batch_size: 1536
    optimizer: {name: soap, beta_1: 0.98, beta_2: 0.997}
    learning_rate: 0.006

test:
  sets:
    paper: {amplitude: [0.1 MPa, 1 MPa], frequency: [200 kHz, 2000 kHz], duration: 55 µs}
    resonance: {amplitude: [5 kPa, 30 kPa], frequency: [30 kHz, 80 kHz], duration: 110 µs}
    long: {amplitude: [0.1 MPa, 1 MPa], frequency: [400 kHz, 2000 kHz], duration: 220 µs}
    other waveforms:
      amplitude: [0.1 MPa, 1 MPa]
      frequency: [400 kHz, 2000 kHz]
      waveforms: [tones, chirp, burst]
      duration: 55 µs
