# RFC, Table 3: against CwD.
all:
  data: cifar100
  reg: [none, cwd, rfc]
  split: [b50s10, b50s5, b50s2]
rows:
  - {method: ucir, seed: [0, 1, 2]}
  - {method: podnet, split.order: [podnet1, podnet2, podnet3], seed: 1}
