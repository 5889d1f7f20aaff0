# RFC, Table 2: PODNet, over its own three class orders on CIFAR-100.
all:
  method: [podnet_nme, podnet]
  reg: [none, rfc]
  split: [b50s10, b50s5, b50s2]
rows:
  - {data: cifar100, split.order: [podnet1, podnet2, podnet3], seed: 1}
  - {data: imagenet100, seed: [0, 1, 2]}
