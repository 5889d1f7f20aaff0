# @package _global_
# About a minute on two cores, with no download.
defaults:
  - override /backbone@default_resnet: resnet8
  - override /memory@default_memory: herding
  - override /data: demo

epochs: 20
