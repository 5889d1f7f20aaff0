# IncBD, Figure 6a. The paper shows only a heat map: these values are ours.
all:
  data: cifar100
  method: icarl_vit
  backbone: pvtv2
  reg: '[incbd,aux]'
  reg.incbd.weight: [0.01, 0.05, 0.1, 0.5, 1]
  reg.aux.weight: [0.01, 0.05, 0.1, 0.5, 1]
  split: b10s10
  seed: 0
