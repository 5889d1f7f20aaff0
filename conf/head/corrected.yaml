_target_: cil.nets.heads.CorrectedHead
