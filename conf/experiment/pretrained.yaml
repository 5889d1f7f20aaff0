# @package _global_
# Start from published weights. The recipe matters only to methods that train.
defaults:
  - override /backbone: pretrained
  - override /recipe: pretrained
  - override /memory@default_memory: _preset
  - override /method: ranpac
