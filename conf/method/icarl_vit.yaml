# @package _global_
defaults:
  - override /backbone: convit
  - override /head: normed
  - override /recipe: dytox_plus
  - override /memory@default_memory: herding_total

prefers: {interpolation: bicubic}

method:
  _target_: cil.methods.icarl_vit.ICaRLViT
  name: icarl_vit
  temperature: 1
  finetuning:
    epochs: ${scaled:20,500}
    lr: ${if:${prefers.tiny},1e-4,2.5e-5}
    weight_decay: ${recipe.novel.weight_decay}
