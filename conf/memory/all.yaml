_target_: cil.memory.Memory
selection: all
