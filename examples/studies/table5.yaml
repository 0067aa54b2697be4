# The paper's Table 5: six models on the same data, each with 40 s of training.
base: ../km_single_radius.yaml
set: {data.design.drives: 8192, data.validation: 0.05, training.skip_degree: 4, test.cases: 1000}
variants:
  FNO:
    model: {operator: {network: fno}}
    training: &baseline
      name: single_step
      fit: {time: 40 s, batch_size: 16, learning_rate: 3e-3, clip_norm: 1}
  WNO:
    model: {operator: {network: wno}}
    training: *baseline
  OFormer:
    model: {operator: {network: oformer}}
    training: *baseline
    training.fit.batch_size: 8
    training.fit.learning_rate: 2e-3
  CNO:
    model: {operator: {network: cno}}
    training: *baseline
  # The two-step models leave 5 of their 40 s to the stages that have a closed form.
  two-step DeepONet:
    model:
      width: 320
      trunk:
        network: {name: mlp, hidden: [128, 320]}
        basis: {name: rowdy, terms: 2, frequency: 3, amplitude: 0.02}
      branch: {network: mlp, basis: rowdy}
    training.trunk: {time: 15 s, batch_size: 256}
    training.branch: {time: 20 s}
  two-step DeepOKAN:
    training.branch: {time: 35 s}
