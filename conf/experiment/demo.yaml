# @package _global_
# About a minute on two cores, with no download.
defaults:
  - override /backbone@default_resnet: resnet8
  - override /memory@default_memory: _preset
  - override /data: demo

epochs: 20
prefers: {tiny: true}
