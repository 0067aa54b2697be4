# A windowed DeepOKAN: any duration, any waveform in its band, and resonance too.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  also: [{amplitude: [2 kPa, 60 kPa], frequency: [25 kHz, 200 kHz]}] # resonance
  waveforms: [sine, sine, tones, chirp, burst, noise]
  initial_radius: [50 µm, 90 µm]
  duration: 55 µs
  design: {name: sobol, drives: 8192}
  tolerance: 1e-9

model:
  window: 20
  width: 14
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 14, degree: 7}
  branch:
    network: {name: kan, hidden: [32, 32]}
    basis: {name: rbf, size: 6}

training:
  name: two_step
  tolerance: 1e-8
  skip_degree: 0
  branch: {steps: 20000, batch_size: 512, optimizer: soap, learning_rate: 3e-3}

test:
  sets:
    paper: {amplitude: [0.1 MPa, 1 MPa], frequency: [200 kHz, 2000 kHz]}
    resonance: {amplitude: [5 kPa, 30 kPa], frequency: [30 kHz, 80 kHz], duration: 110 µs}
    long: {amplitude: [0.1 MPa, 1 MPa], frequency: [400 kHz, 2000 kHz], duration: 220 µs}
    other waveforms:
      amplitude: [0.1 MPa, 1 MPa]
      frequency: [400 kHz, 2000 kHz]
      waveforms: [tones, chirp, burst]
