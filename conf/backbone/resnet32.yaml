_target_: cil.nets.resnet.ResNet
name: resnet32
widths: [16, 32, 64]
blocks: 5  # per stage
stem: ${prefers.stem}
shortcut: ${prefers.shortcut}
style: ${prefers.style}
