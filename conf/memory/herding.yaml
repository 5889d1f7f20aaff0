_target_: cil.memory.Memory
selection: herding
per_class: ${unless:${.total},20}
total: null
