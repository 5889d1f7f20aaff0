# IncBD, Figures 2 and 4: the runs for `cil analyze`. The last row is the joint reference.
all:
  data: cifar100
  backbone: pvtv2
  split: b10s10
  keep: all
  seed: 0
rows:
  - {method: icarl_vit, reg: [none, '[incbd,aux]']}
  - {method: joint, recipe: dytox_plus, head: normed}
