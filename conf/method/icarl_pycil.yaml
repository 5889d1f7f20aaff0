# @package _global_
# PyCIL's iCaRL, the usual baseline of newer papers.
defaults:
  - icarl
  - _self_
  - override /recipe: icarl_pycil
  - override /backbone@default_resnet: resnet32
  - override /memory@default_memory: herding_total

prefers:
  shortcut: ${by_data:pad,conv}
  class_set: pycil

method:
  name: icarl_pycil
  temperature: 2
