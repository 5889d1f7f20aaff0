# IncBD, Table 5: 500 exemplars.
all:
  data: cifar100
  method: icarl_vit
  backbone: [pvtv2, convit]
  reg: [none, '[incbd,aux]']
  memory.total: 500
  split: [b10s10, b2s2, b50s10, b50s5]
  seed: 0
