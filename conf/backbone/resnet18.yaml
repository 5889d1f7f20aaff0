_target_: cil.nets.resnet.ResNet
name: resnet18
widths: [64, 128, 256, 512]
blocks: 2  # per stage
stem: ${prefers.stem}
shortcut: ${prefers.shortcut}
style: ${prefers.style}
