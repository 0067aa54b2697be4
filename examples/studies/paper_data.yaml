# Our DeepOKAN on the paper's own grid (Table 1), split 80/20, and with the five-fold
# cross-validation of its section 5.2.1. Three drives of Table 5 lie on the grid and are left out.
base: ../km_single_radius.yaml
set:
  data.design: {name: grid, amplitudes: 10, frequencies: 300}
  data.validation: 0.2
  training.skip_degree: 4
  training.branch.steps: 2000
  test.cases: 1000
variants:
  one split: {}
  five folds: {data.folds: 5}
