# @package _global_

method:
  _target_: cil.methods.eeil.EEIL
  name: eeil
  distillation: 1  # λ
  temperature: 2
  balancing:
    epochs: ${scaled:40,${by_data:160,90}}
    lr: 0.01
    weight_decay: ${recipe.novel.weight_decay}
