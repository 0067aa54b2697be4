# Section 5.3 and Table 2: the two-step DeepONet at five radii.
# It needs a GPU. The paper gives no number of epochs, so the steps are our choice.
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
  width: 512
  branch:
    network: {name: mlp, hidden: [512, 512, 512, 512, 512, 512]}
    basis: {name: rowdy, terms: 4}
  trunk:
    network: {name: mlp, hidden: [512, 512, 512, 512, 512, 512]}
    basis: {name: rowdy, terms: 4}

training:
  loss: mse
  name: two_step
  skip_degree: null
  physics: {data: 1, ode: 1000, initial: 1, every: 1}
  trunk: {steps: 1_000_000, batch_size: 25, learning_rate: 1e-4, decay: none, coefficients: learned}
  branch: {steps: 1_000_000, batch_size: 25, learning_rate: 1e-4, decay: none}

test:
  drives:
    - {amplitude: 0.4 MPa, frequency: 467 kHz}
    - {amplitude: 0.3 MPa, frequency: 1800 kHz}
