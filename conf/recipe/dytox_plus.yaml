defaults: [dytox, _self_]

name: dytox_plus
mixup: {alpha: 0.8, smoothing: 0.1}
