_target_: cil.nets.heads.CosineHead
