# RFC, Table 1: nine methods with and without RFC.
all:
  data: [cifar100, imagenet100]
  method: [bic, eeil, icarl, il2m, lwf, mas, si, rwalk, ucir]
  reg: [none, rfc]
  split: [b50s10, b50s5, b50s2]
  seed: [0, 1, 2]
