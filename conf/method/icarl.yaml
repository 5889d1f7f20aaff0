# @package _global_

method:
  _target_: cil.methods.icarl.ICaRL
  name: icarl
  distillation: 1  # λ
  temperature: null  # null distils sigmoids
