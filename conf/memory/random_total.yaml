_target_: cil.memory.Memory
selection: random
per_class: null
total: ${unless:${.per_class},2000}
