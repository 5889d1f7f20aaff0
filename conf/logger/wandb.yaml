_target_: cil.observers.wandb.WandB
project: cil-lab
entity: null
