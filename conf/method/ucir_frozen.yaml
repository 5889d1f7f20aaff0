# @package _global_
# Section 4.2 of the RFC paper: the backbone learns in the base session only.
defaults:
  - ucir
  - _self_

method:
  name: ucir_frozen
  freeze_backbone: true
