# @package _global_
defaults: [image, _self_]

data:
  name: kmnist
  path: tanganke/kmnist
  validation: 0
epochs: 39
