defaults: [_pycil, _self_]

name: der
novel:
  milestones: [0.471, 0.706, 0.883]  # epochs 80, 120 and 150
