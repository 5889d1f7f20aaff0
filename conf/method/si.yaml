# @package _global_
defaults:
  - override /memory: none

method:
  _target_: cil.methods.si.SI
  name: si
  penalty: 0.1  # c
  damping: 0.1  # ξ
  clamp: true  # no importance below 0
