# The released batch and rate of two GPUs together. A tiny network needs more and larger steps.
name: dytox
optimizer: adamw
momentum: 0.9
batch_size: ${if:${prefers.tiny},64,256}
repeats: 3
augment:
  pad: ${data.pad}
  flip: ${data.flip}
  policy: ${if:${data.distort},rand-m9-mstd0.5-inc1,null}
base: &schedule
  epochs: ${epochs_or:500}
  lr: ${if:${prefers.tiny},1e-3,2.5e-4}
  weight_decay: 1e-6
  warmup: ${if:${prefers.tiny},0.15,0.01}  # 5 of 500 epochs
  cosine_to: 1e-5
novel: *schedule
