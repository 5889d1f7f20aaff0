_target_: cil.nets.resnet.ResNet
name: resnet18
widths: [64, 128, 256, 512]
blocks: 2  # per stage
stem: ${by_data:32,224}
style: ${default_style}
