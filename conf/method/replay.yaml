# @package _global_
# Cross-entropy on the new classes and the exemplars.

method:
  _target_: cil.method.Method
  name: replay
