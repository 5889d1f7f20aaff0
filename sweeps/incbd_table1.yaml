# IncBD, Table 1: CIFAR-100 with 2000 exemplars. The paper has no b2s2 for LwF, DER and FOSTER.
all:
  data: cifar100
  split: [b10s10, b2s2, b50s10, b50s5]
  seed: 0
rows:
  - {method: lwf, backbone: resnet32, split: [b10s10, b50s10, b50s5]}
  - {method: [bic, icarl, ucir, podnet], backbone: resnet32, split: [b10s10, b2s2], memory: herding_total}
  - {method: [bic, icarl, ucir, podnet], backbone: resnet32, split: [b50s10, b50s5]}
  - {method: [der, foster], reg: [none, '[incbd,aux]'], split: [b10s10, b50s10, b50s5]}
  - {method: icarl_vit, backbone: [convit, pvtv2], reg: [none, '[incbd,aux]']}
  - {method: dytox_plus, reg: [none, '[incbd,aux]']}
