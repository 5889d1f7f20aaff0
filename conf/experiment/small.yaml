# @package _global_
# Real work for two cores: CIFAR-100's first 20 classes, 10 and then five sessions of 2.
defaults:
  - override /backbone@default_resnet: resnet32
  - override /memory@default_memory: _preset
  - override /split: b10s2
  - override /data: cifar100

epochs: 30
data:
  classes: 20
