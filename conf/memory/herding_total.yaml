_target_: cil.memory.Memory
selection: herding
per_class: null
total: ${unless:${.per_class},2000}
