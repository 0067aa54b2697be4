# The paper's Figures 16 to 18: the trunk's basis, and continual learning, at equal steps.
# Read the column "trunk alone". A single band is plain two-step training.
base: ../deepokan_continual.yaml
variants:
  RBF, N = 6: {model.trunk.basis: {name: rbf, size: 6, extent: 1}, training.bands: 1}
  RBF, N = 25: {model.trunk.basis: {name: rbf, size: 25, extent: 1}, training.bands: 1}
  spline: {training.bands: 1}
  spline, continual: {}
