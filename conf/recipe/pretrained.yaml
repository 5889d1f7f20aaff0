# Our choice: gentle enough to keep what the weights know.
name: pretrained
optimizer: adamw
momentum: 0.9
batch_size: 32
head_lr_factor: 50
augment:
  pad: ${data.pad}
  flip: ${data.flip}
base: &schedule
  epochs: ${epochs_or:10}
  lr: 2e-4
  weight_decay: 0.01
  warmup: 0.1
  cosine_to: 0
novel: *schedule
