defaults: [_subset, _self_]

_target_: cil.data.demo.DigitPairs
name: demo
train_images: 100  # per class
test_images: 20
test_digits: 0.25  # the share of each digit's images that only the test set uses
family: cifar
mean: [0.305, 0.305, 0.305]
std: [0.376, 0.376, 0.376]
pad: 1
flip: false  # a mirrored 12 is no 12
distort: false
