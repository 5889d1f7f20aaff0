# IncBD, Table 3: the ablation.
all:
  data: cifar100
  method: icarl_vit
  backbone: [pvtv2, convit]
  reg: [none, incbd, aux, '[incbd,aux]']
  memory.total: [2000, 500]
  split: b10s10
  seed: 0
