_target_: cil.nets.heads.TaskHead
