# RFC, Figure 2a: rank against the number of classes trained on. These numbers are ours.
all:
  data: imagenet100
  method: finetune
  split: all
  split.order: 1993
  data.classes: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
  seed: 0
