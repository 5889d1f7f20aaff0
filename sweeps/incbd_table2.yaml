# IncBD, Table 2: ImageNet-100 with 2000 exemplars.
all:
  data: imagenet100
  split: [b10s10, b50s10, b50s5]
  seed: 0
rows:
  - {method: [icarl, podnet], split: b10s10, memory: herding_total}
  - {method: [icarl, ucir, podnet, ccil_sd], split: [b50s10, b50s5]}
  - {method: [der, foster, dytox_plus], reg: [none, '[incbd,aux]']}
  - {method: icarl_vit, backbone: [convit, pvtv2], reg: [none, '[incbd,aux]']}
