# @package _global_
defaults:
  - override /head: cosine
  - override /recipe: ccil
  - override /backbone@default_resnet: resnet32
  - override /memory@default_memory: random_total

prefers:
  style: signed
  selection: random
  class_set: ccil

method:
  _target_: cil.methods.ccil_sd.CCIL
  name: ccil_sd
  distillation: ${by_data:5,100}  # λ_base
  exponent: 0.66
  temperature: 2
  self_distillation: ${by_data:10,100}
  generations: ${by_data:1,4}
  generation:
    epochs: ${by_data:${scaled:70,120},${scaled:40,70}}
    lr: ${by_data:0.1,0.01}
    weight_decay: ${recipe.base.weight_decay}
    cosine_to: ${by_data:1e-3,null}
    milestones: ${by_data:[],[0.2,0.3]}  # epochs 8 and 12
    gamma: 0.1
