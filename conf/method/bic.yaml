# @package _global_
defaults:
  - override /head: corrected

method:
  _target_: cil.methods.bic.BiC
  name: bic
  temperature: 2
  hold_out: 0.1  # of each class's exemplars
  shift_decay: 0.05  # on β²
  correction:
    epochs: ${scaled:200,${by_data:160,90}}
    lr: ${recipe.novel.lr}
    weight_decay: 0
