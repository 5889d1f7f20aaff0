defaults:
  - _subset
  - _self_
  - override /backbone@_global_.default_resnet: resnet18

_target_: cil.data.imagenet.ImageNet100
name: imagenet100
root: ${oc.env:IMAGENET_ROOT,null}  # holds train/WNID/ and val/WNID/
class_set: ${prefers.class_set}  # podnet, cwd, pycil or ccil
view:
  size: 224
  resize: 256
  interpolation: ${prefers.interpolation}
workers: null  # decoding processes: for a GPU one per core, up to 16; a CPU uses threads
family: imagenet
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
pad: 0
flip: true
distort: true
