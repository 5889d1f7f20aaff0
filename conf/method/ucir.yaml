# @package _global_
defaults:
  - override /head: cosine

prefers: {style: signed}

method:
  _target_: cil.methods.ucir.UCIR
  name: ucir
  less_forget: ${by_data:5,10}  # λ_base
  ranking: 1
  margin: 0.5
  negatives: 2  # K
  imprint: false
  freeze_backbone: false
