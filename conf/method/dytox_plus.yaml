# @package _global_
defaults:
  - dytox
  - _self_
  - override /recipe: dytox_plus

method:
  name: dytox_plus
