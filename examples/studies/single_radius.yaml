# The single-radius DeepOKAN on Table 5's drives, with three seeds.
base: ../km_single_radius.yaml
variants:
  two-step DeepOKAN: {}
