# @package _global_
defaults:
  - override /recipe: paper
  - override /model: bag
  - override /optimizer: rmsprop

data:
  name: reuters
  _target_: easyfirst.data.texts.reuters
  path: https://storage.googleapis.com/tensorflow/tf-keras-datasets
  validation: 0
epochs: 21
batch_size: 512
