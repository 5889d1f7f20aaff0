cwd:
  _target_: cil.regularizers.cwd.CwD
  weight: ${by_data:0.5,0.75}
  sessions: base
  tuned_on: {size: 128, classes: 50}  # the paper's batches; null never scales the loss down
  epsilon: 1e-8
