# Later entries may choose for earlier groups, and the command line beats them all.
defaults:
  - _self_
  # Which ResNet and which exemplar budget a method gets, if it has one at all.
  # Methods, data sets and presets choose these two, and so cannot force a ResNet or a memory.
  - backbone@default_resnet: resnet18
  - memory@default_memory: herding
  - backbone: ${backbone@default_resnet}
  - memory: ${memory@default_memory}
  - head: linear
  - recipe: ucir
  - reg: none
  - split: b50s10
  - logger: none
  - method: ucir
  - data: cifar100
  - experiment: none

# What a method asks of whichever backbone, memory and data set it is given.
prefers:
  stem: ${by_data:32,224}
  shortcut: conv
  style: plain
  task_tokens: false
  selection: herding
  class_set: podnet
  interpolation: bilinear
  tiny: false  # set by the demo, which shrinks the transformers

reg: {}
seed: 0
epochs: null  # of each session's main phase; null takes the recipe's
out: runs
keep: last  # or all: each session's weights
other_code: refuse  # or restart, accept: what to do with a run that other code trained

trainer:
  accelerator: auto  # or cpu, gpu
  precision: auto  # bf16 where the hardware has it, otherwise fp32
  devices: 1
  num_nodes: 1
  compile: false  # torch.compile the backbone, and replay steps as CUDA graphs
