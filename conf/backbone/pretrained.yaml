defaults: [timm, _self_]

name: convnext_tiny.fb_in22k
pretrained: true
