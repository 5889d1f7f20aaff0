name: podnet
optimizer: sgd
momentum: 0.9
batch_size: ${by_data:128,64}
clip_value: 5
augment:
  pad: ${data.pad}
  flip: ${data.flip}
  brightness: 0.247  # 63 / 255
base: &schedule
  epochs: ${epochs_or:${by_data:160,90}}
  lr: ${by_data:0.1,0.05}
  weight_decay: 5e-4
  cosine_to: 0
novel: *schedule
