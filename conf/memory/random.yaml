_target_: cil.memory.Memory
selection: random
per_class: ${unless:${.total},20}
total: null
