# @package _global_
defaults:
  - override /memory: none

method:
  _target_: cil.methods.simplecil.SimpleCIL
  name: simplecil
  train_base: null  # null trains only a backbone that is not pretrained
