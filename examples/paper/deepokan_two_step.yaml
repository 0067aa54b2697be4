# Section 5.4 and Table 4: the two-step DeepOKAN, with continual learning, on full batches.
# It needs a GPU. The optimiser, the bands and the trunk's epochs follow the authors' code.
equation: keller_miksis

data:
  amplitude: [0.1 MPa, 1 MPa]
  frequency: [200 kHz, 2000 kHz]
  initial_radius: {only: [50 µm, 60 µm, 70 µm, 80 µm, 90 µm]}
  duration: 55 µs
  points: 2000
  design: {name: grid, amplitudes: 10, frequencies: 30}
  validation: 0.2

model:
  project_pressure: false
  width: 150
  branch:
    network: {name: kan, hidden: [150, 150, 150, 150, 150]}
    basis: {name: rbf, size: 6, width: 1}
  trunk:
    network: {name: kan, hidden: [150, 150, 150], residual: true}
    basis: {name: spline, intervals: 40, degree: 2}

training:
  loss: mse
  name: continual
  skip_degree: null
  bands: [0.25, 0.25, 0.5]
  reminder: 1
  branch: &descent
    steps: 151_000
    batch_size: 240
    optimizer: adamw
    weight_decay: 0.1
    learning_rate: 1e-4
    decay: none
  trunk: {<<: *descent, coefficients: learned, refinements: 2, grid_update: true}

test:
  drives:
    - {amplitude: 1 MPa, frequency: 527 kHz}
    - {amplitude: 1 MPa, frequency: 873 kHz}
    - {amplitude: 1 MPa, frequency: 1473 kHz}
    - {amplitude: 1 MPa, frequency: 1800 kHz}
