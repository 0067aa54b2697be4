# A model of your own trajectories. make_files.py writes some to try it on.
data:
  files: recordings # a folder of APECSS results or CSV files, a pattern, or an .npz file

# With an equation, predictions are checked, and the solver steps in where the network may err.
# equation: keller_miksis

model:
  width: 256
  trunk:
    network: {name: kan, hidden: []}
    basis: {name: spline, intervals: 400, degree: 5} # four for each period of the fastest drive
    radius_basis: {name: spline, intervals: 5}
  branch:
    network: {name: kan, hidden: [64, 64]}
    basis: rbf

training:
  name: two_step
  branch: {steps: 4000, batch_size: 64}
