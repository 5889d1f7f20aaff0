# @package _global_
defaults:
  - podnet
  - _self_
  - override /head: proxies_nme

method:
  _target_: cil.methods.podnet.PODNetNME
  name: podnet_nme
  spatial: ${by_data:5,8}
