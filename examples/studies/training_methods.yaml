# One DeepONet, trained in one step or two, with and without the physics loss.
base: ../deeponet_physics.yaml
variants:
  single-step: {training.physics: null}
  single-step, physics: {}
  two-step:
    training: &two_step
      name: two_step
      skip_degree: null
      trunk: {steps: 400, batch_size: 256}
      branch: {steps: 1500, learning_rate: 0.005}
  two-step, physics:
    training: *two_step
    training.physics: {data: 1, ode: 1, initial: 1}
  two-step, skip path:
    training: *two_step
    training.skip_degree: 4
