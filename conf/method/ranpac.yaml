# @package _global_
defaults:
  - override /memory: none

method:
  _target_: cil.methods.ranpac.RanPAC
  name: ranpac
  train_base: null  # null trains only a backbone that is not pretrained
  width: ${if:${prefers.tiny},300,4000}  # M; a model file holds 4 M² bytes for it
  ridge: 0.3  # λ over the mean squared length of a projected feature
