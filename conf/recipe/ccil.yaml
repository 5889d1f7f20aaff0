name: ccil
optimizer: sgd
momentum: 0.9
batch_size: ${by_data:100,128}
augment:
  pad: ${data.pad}
  flip: ${data.flip}
base:
  epochs: ${epochs_or:${by_data:120,70}}
  lr: 0.1
  weight_decay: 5e-4
  cosine_to: ${by_data:1e-4,null}
  milestones: ${by_data:[],[0.429,0.858]}  # epochs 30 and 60
  gamma: 0.1
novel:
  epochs: ${epochs_or:${by_data:120,70}}
  lr: 0.01
  weight_decay: 5e-4
  cosine_to: ${by_data:1e-4,null}
  milestones: ${by_data:[],[0.286,0.5]}  # epochs 20 and 35
  gamma: 0.1
