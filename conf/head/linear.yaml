_target_: cil.nets.heads.LinearHead
