# The RFC authors' protocol on CIFAR-100, and CwD's on ImageNet-100.
name: ucir
optimizer: sgd
momentum: 0.9
batch_size: 128
augment:
  pad: ${data.pad}
  flip: ${data.flip}
base: &schedule
  epochs: ${epochs_or:${by_data:160,90}}
  lr: 0.1
  weight_decay: ${by_data:5e-4,1e-4}
  milestones: ${by_data:[0.5,0.75],[0.334,0.667]}  # epochs 80 and 120, or 30 and 60
  gamma: 0.1
novel: *schedule
