defaults: [_pycil, _self_]

name: wa
novel:
  milestones: [0.353, 0.589, 0.824]  # epochs 60, 100 and 140
