# RFC, Figure 13. The paper shows only a curve: these values of α are ours.
all:
  data: imagenet100
  method: ucir
  reg: rfc
  reg.rfc.weight: [0, 0.01, 0.05, 0.1, 0.2, 0.5, 1]
  split: [b50s10, b50s5, b50s2]
  seed: [0, 1, 2]
