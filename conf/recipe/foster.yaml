# The FOSTER authors' protocol.
name: foster
optimizer: sgd
momentum: 0.9
batch_size: ${by_data:128,256}
augment:
  pad: ${data.pad}
  flip: ${data.flip}
  brightness: 0.247  # 63 / 255
  policy: ${if:${data.distort},${by_data:auto-cifar10,auto-imagenet},null}
  cutout: ${if:${data.distort},${by_data:16,0},0}
base:
  epochs: ${epochs_or:200}
  lr: 0.1
  weight_decay: 5e-4
  cosine_to: 0
novel:
  epochs: ${epochs_or:170}
  lr: 0.1
  weight_decay: 5e-4
  cosine_to: 0
