# @package _global_
defaults:
  - override /recipe: der
  - override /backbone@default_resnet: resnet32
  - override /memory@default_memory: herding_total

prefers:
  shortcut: ${by_data:pad,conv}
  class_set: pycil

method:
  _target_: cil.methods.der.DER
  name: der
  auxiliary: 1  # λ_a
