# @package _global_
defaults:
  - override /memory: none

method:
  _target_: cil.methods.ewc.EWC
  name: ewc
  penalty: 5000  # λ
  retention: 0.5  # the earlier importance's share in the new one
