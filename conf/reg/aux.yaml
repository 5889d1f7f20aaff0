aux:
  _target_: cil.regularizers.auxiliary.AuxiliaryClassifiers
  weight: 0.1  # λ_aux
  sessions: all
  skip: 0  # shallowest stages to leave out
