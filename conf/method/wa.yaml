# @package _global_
defaults:
  - override /recipe: wa
  - override /backbone@default_resnet: resnet32
  - override /memory@default_memory: herding_total

prefers:
  shortcut: ${by_data:pad,conv}
  class_set: pycil

method:
  _target_: cil.methods.wa.WA
  name: wa
  temperature: 2
