# Section 5.4.2: the vanilla DeepOKAN, with Table 4's sizes and RBFs throughout.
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
  width: 150
  branch:
    network: {name: kan, hidden: [150, 150, 150, 150, 150]}
    basis: {name: rbf, size: 6, width: 1}
  trunk:
    network: {name: kan, hidden: [150, 150, 150]}
    basis: {name: rbf, size: 6, width: 1}

training:
  loss: mse
  name: single_step
  fit: {steps: 151_000, batch_size: 240, learning_rate: 1e-4, decay: none}

test:
  drives:
    - {amplitude: 1 MPa, frequency: 1800 kHz}
