# @package _global_

method:
  _target_: cil.methods.il2m.IL2M
  name: il2m
