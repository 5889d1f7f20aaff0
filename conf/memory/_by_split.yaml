# A fixed total for sessions of equal size, and a number per class after a large base session.
_target_: cil.memory.Memory
selection: herding
per_class: ${unless:${.total},20}
total: ${by_split:2000,null}
