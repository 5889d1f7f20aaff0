# @package _global_
# Only the head learns after the base session.
defaults:
  - override /memory: none

method:
  _target_: cil.methods.freeze.Freeze
  name: freeze
