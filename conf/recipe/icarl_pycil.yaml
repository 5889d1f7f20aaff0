defaults: [_pycil, _self_]

name: icarl_pycil
novel:
  milestones: [0.471, 0.706]  # epochs 80 and 120
