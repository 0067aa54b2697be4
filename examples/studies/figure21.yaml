# The paper's Figure 21: the vanilla DeepOKAN against the two-step one, at five radii.
base: ../deepokan_vanilla.yaml
variants:
  vanilla: {}
  two-step, as in the paper:
    model.trunk:
      network: {name: kan, hidden: [16], residual: true}
      basis: {name: spline, intervals: 40, degree: 2}
    training:
      name: two_step
      skip_degree: null
      trunk: {steps: 900, learning_rate: 0.01, refinements: 1, grid_update: true}
      branch: {steps: 3000, batch_size: 64, learning_rate: 0.005}
  two-step, as in okantk:
    model.width: 768
    model.trunk:
      network: {name: kan, hidden: []}
      basis: {name: spline, intervals: 600, degree: 5}
      radius_basis: {name: spline, intervals: 2}
    training: {name: two_step, branch: {steps: 3000}}
