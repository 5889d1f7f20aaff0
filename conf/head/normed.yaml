_target_: cil.nets.heads.NormedHead
