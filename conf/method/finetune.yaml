# @package _global_
# The lower bound: nothing protects the old classes.
defaults:
  - override /memory: none

method:
  _target_: cil.method.Method
  name: finetune
