# @package _global_
# About 1,000 votes on each of 180 pairs of SNLI's training set (Lalor, Wu & Yu 2016).
defaults:
  - override /data: snli

crowd:
  name: lalor
  _target_: easyfirst.crowd.sets.lalor
  path: https://jplalor.github.io/files/data_emnlp2016.zip
  held_out: 5E  # or 5N, 5C, 4N, 4C
sick:
  use: true
