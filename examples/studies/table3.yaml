# The paper's Table 3: the number of Rowdy terms in the two-step DeepONet.
base: ../deeponet_two_step.yaml
variants:
  no Rowdy terms: {model.trunk.basis.terms: 0, model.branch.basis.terms: 0}
  one term: {model.trunk.basis.terms: 1, model.branch.basis.terms: 1}
  two terms: {model.trunk.basis.terms: 2, model.branch.basis.terms: 2}
  three terms: {model.trunk.basis.terms: 3, model.branch.basis.terms: 3}
