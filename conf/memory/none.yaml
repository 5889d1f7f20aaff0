_target_: cil.memory.Memory
selection: none
