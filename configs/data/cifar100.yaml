# @package _global_
defaults:
  - image
  - _self_
  - override /recipe: paper

data:
  name: cifar100
  path: uoft-cs/cifar100
  image_column: img
  label_column: fine_label
  validation: 0
epochs: 48
