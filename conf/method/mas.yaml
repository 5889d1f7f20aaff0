# @package _global_
defaults:
  - override /memory: none

method:
  _target_: cil.methods.mas.MAS
  name: mas
  penalty: 1  # λ
  retention: 0.5  # the earlier importance's share in the new one
