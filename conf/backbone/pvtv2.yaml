# PVTv2-B1 with linear attention.
_target_: cil.nets.timm.Timm
name: pvt_v2_b1
pretrained: false
weights: null
size: ${if:${prefers.tiny},16,${by_data:128,224}}
options:
  linear: ${if:${prefers.tiny},false,true}  # it pools to 7 x 7, more than a tiny map has
  depths: ${if:${prefers.tiny},[1,1],[2,2,2,2]}
  embed_dims: ${if:${prefers.tiny},[32,64],[64,128,320,512]}
  num_heads: ${if:${prefers.tiny},[1,2],[1,2,5,8]}
  mlp_ratios: ${if:${prefers.tiny},[4,4],[8,8,4,4]}
  sr_ratios: ${if:${prefers.tiny},[1,1],[8,4,2,1]}
  drop_path_rate: 0.1
