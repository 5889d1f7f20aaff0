# @package _global_
defaults:
  - override /recipe: foster
  - override /backbone@default_resnet: resnet32
  - override /memory@default_memory: _by_split

prefers:
  shortcut: ${by_data:pad,conv}
  class_set: pycil

method:
  _target_: cil.methods.foster.FOSTER
  name: foster
  distillation: 1
  temperature: 2
  boosting_beta: ${by_data:${by_split:[0.98,0.94],[0.94,0.94]},[0.97,0.97]}  # β₁: first, last
  beta_step: 0.005  # its fall per session
  compression_beta: 0.97  # β₂
  compression:
    epochs: ${scaled:130,170}
    lr: ${recipe.novel.lr}
    weight_decay: 0
    cosine_to: 0
