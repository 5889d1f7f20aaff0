# @package _global_
defaults:
  - icarl_vit
  - _self_
  - override /head: task
  - override /recipe: dytox

prefers: {task_tokens: true}

method:
  _target_: cil.methods.dytox.DyTox
  name: dytox
  divergence: 0.1  # λ
