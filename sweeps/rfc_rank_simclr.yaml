# RFC, Figure 2b: rank over the epochs of SimCLR.
all:
  data: imagenet100
  method: simclr
  split: all
  seed: 0
