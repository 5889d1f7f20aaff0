incbd:
  _target_: cil.regularizers.incbd.IncBD
  weight: 0.1  # λ_BD
  sessions: all
  queue: 2  # batches, the current one included
  # The paper leaves the rest open; see docs/methods.md.
  temperature: 0.1  # τ
  normalize: true
  include_self: true
  divisor: present  # or trained: all classes of the phase
  skip: 0  # shallowest stages to leave out
