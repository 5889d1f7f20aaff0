_target_: cil.nets.resnet.ResNet
name: resnet8
widths: [16, 32, 64]
blocks: 1  # per stage
stem: ${prefers.stem}
shortcut: ${prefers.shortcut}
style: ${prefers.style}
