# Our choice: the RFC paper gives none. An epoch shows half of the images, each twice.
name: simclr
optimizer: sgd
momentum: 0.9
batch_size: 512
repeats: 2
augment:
  pad: ${data.pad}
  flip: ${data.flip}
  policy: ${if:${data.distort},simclr,null}
base: &schedule
  epochs: ${epochs_or:200}
  lr: 0.3
  weight_decay: 1e-4
  warmup: 0.05
  cosine_to: 0
novel: *schedule
