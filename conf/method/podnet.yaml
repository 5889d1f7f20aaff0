# @package _global_
defaults:
  - override /head: proxies
  - override /recipe: podnet
  - override /backbone@default_resnet: resnet32

prefers:
  style: podnet
  stem: ${by_data:32,pooled}
  shortcut: ${by_data:pad,conv}

method:
  _target_: cil.methods.podnet.PODNet
  name: podnet
  spatial: ${by_data:3,8}  # λ_c
  flat: ${by_data:1,10}  # λ_f
  margin: null  # null is the released NCA loss; 0.6 gives the paper's formula
  finetuning:
    epochs: ${scaled:20,${by_data:160,90}}
    lr: ${by_data:0.05,0.01}
    weight_decay: ${recipe.novel.weight_decay}
