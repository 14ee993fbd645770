# @package _global_
defaults:
  - image
  - _self_
  - override /recipe: paper

data:
  name: fmnist
  path: zalando-datasets/fashion_mnist
  validation: 0
epochs: 39
