# @package _global_
defaults:
  - override /recipe: paper
  - override /model: lstm

data:
  name: hotel
  _target_: easyfirst.data.texts.hotel
  path: argilla/tripadvisor-hotel-reviews
  test: 0.33
  validation: 0
epochs: 9
batch_size: 100
