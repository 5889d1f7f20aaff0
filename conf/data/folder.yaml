defaults:
  - _subset
  - _self_
  - override /split@_global_.split: all

_target_: cil.data.own.Folder
name: folder
root: null  # holds CLASS/*.jpg, or train/ beside test/ or val/
test_share: 0.2  # held out of each class, where there is no test folder
view:  # pretrained weights bring their own
  size: 224
  resize: 256
  interpolation: bilinear
workers: null  # decoding processes: for a GPU one per core, up to 16; a CPU uses threads
family: imagenet
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
pad: 0
flip: true
distort: true
