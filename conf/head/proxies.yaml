_target_: cil.nets.heads.ProxyHead
proxies: 10  # K
sharpness: 1  # γ
learn_scale: true  # η, from 1
