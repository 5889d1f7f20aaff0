# @package _global_
# The upper bound: every session trains on all images so far.
defaults:
  - override /memory: all

method:
  _target_: cil.method.Method
  name: joint
