# Ours, for ResNets: a quarter of the papers' epochs. docs/results.md has the ablation.
name: fast
optimizer: sgd
momentum: 0.9
batch_size: 128
augment:
  pad: ${data.pad}
  flip: ${data.flip}
base: &schedule
  epochs: ${epochs_or:${by_data:40,23}}
  lr: 0.1
  weight_decay: 5e-4
  warmup: 0.05
  cosine_to: 0
  muon: 0.8
novel:
  <<: *schedule
  muon: 0.08  # the features move little, while new class vectors keep the full rate
