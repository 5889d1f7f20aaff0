_target_: cil.launch.local.Local
parallel: null  # jobs at a time; null is one per GPU, or else one per core
