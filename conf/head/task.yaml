_target_: cil.nets.heads.TaskHead
start_at_prior: ${prefers.tiny}  # helps short schedules; the released code does without
