# @package _global_
defaults:
  - image
  - _self_
  - override /recipe: paper

data:
  name: cifar10
  path: uoft-cs/cifar10
  image_column: img
  validation: 0
epochs: 30
