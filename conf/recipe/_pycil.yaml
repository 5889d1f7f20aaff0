# PyCIL has one protocol for both data sets.
optimizer: sgd
momentum: 0.9
batch_size: 128
augment:
  pad: ${data.pad}
  flip: ${data.flip}
  brightness: ${by_data:0.247,0}  # 63 / 255
base:
  epochs: ${epochs_or:200}
  lr: 0.1
  weight_decay: 5e-4
  milestones: [0.3, 0.6, 0.85]  # epochs 60, 120 and 170
  gamma: 0.1
novel:
  epochs: ${epochs_or:170}
  lr: 0.1
  weight_decay: 2e-4
  gamma: 0.1
