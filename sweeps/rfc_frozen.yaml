# RFC, section 4.2: the backbone stays as the base session left it.
all:
  data: imagenet100
  method: ucir_frozen
  reg: [none, rfc]
  split: [b50s10, b50s5, b50s2]
  seed: [0, 1, 2]
