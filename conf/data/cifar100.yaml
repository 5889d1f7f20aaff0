defaults: [_subset, _self_]

_target_: cil.data.cifar.Cifar100
name: cifar100
root: ${oc.env:CIFAR100_ROOT,null}  # null downloads into the cache
family: cifar  # which of a recipe's two published values applies
mean: [0.5071, 0.4866, 0.4409]
std: [0.2009, 0.1984, 0.2023]
pad: 4
flip: true
distort: true  # allow a recipe's RandAugment, AutoAugment and Cutout
