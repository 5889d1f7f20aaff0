# @package _global_
defaults:
  - override /memory: none

method:
  _target_: cil.methods.rwalk.RWalk
  name: rwalk
  penalty: 1  # λ
  damping: 0.1  # ε
  retention: 0.5  # the earlier Fisher information's share in the new one
