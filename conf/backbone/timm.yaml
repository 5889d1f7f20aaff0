_target_: cil.nets.timm.Timm
name: ???  # such as resnet18.a1_in1k
pretrained: false
weights: null  # a local file to read them from
size: null  # null resizes only for pretrained weights or a model of fixed size
options: {}  # for timm.create_model
