# IncBD, Figures 6b and 6c. The paper shows only curves: these lengths are ours.
all:
  data: [cifar100, imagenet100]
  method: icarl_vit
  backbone: [pvtv2, convit]
  reg: '[incbd,aux]'
  reg.incbd.queue: [1, 2, 3, 4, 8]
  split: b10s10
  seed: 0
