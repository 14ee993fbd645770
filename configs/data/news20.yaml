# @package _global_
defaults:
  - override /recipe: paper
  - override /model: glove_conv
  - override /optimizer: rmsprop

data:
  name: news20
  _target_: easyfirst.data.texts.news20
  path: null  # scikit-learn's copy
  validation: 0
epochs: 21
