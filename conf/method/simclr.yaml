# @package _global_
defaults:
  - override /recipe: simclr

method:
  _target_: cil.methods.simclr.SimCLR
  name: simclr
  temperature: 0.5
  projection: 128
  probe: 2000  # about this many training images give each epoch's ranks
