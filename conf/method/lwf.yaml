# @package _global_
defaults:
  - override /memory: none

method:
  _target_: cil.methods.lwf.LwF
  name: lwf
  distillation: 1  # λ
  temperature: 2
