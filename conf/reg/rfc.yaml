rfc:
  _target_: cil.regularizers.rfc.RFC
  weight: 0.1  # α
  sessions: base
