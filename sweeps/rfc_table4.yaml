# RFC, Table 4: in the base session only, or in all.
all:
  data: cifar100
  method: [bic, eeil, icarl, il2m, lwf, mas, si, rwalk, ucir]
  reg: rfc
  reg.rfc.sessions: [base, all]
  split: [b50s10, b50s5, b50s2]
  seed: [0, 1, 2]
