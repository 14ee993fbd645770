# @package _global_
defaults:
  - image
  - _self_
  - override /recipe: paper

data:
  name: kmnist
  path: tanganke/kmnist
  validation: 0
epochs: 39
