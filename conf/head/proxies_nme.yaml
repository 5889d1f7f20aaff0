defaults: [proxies, _self_]

sharpness: 3
learn_scale: false
