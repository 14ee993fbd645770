# @package _global_
# Your own images: class folders, Parquet, or a Hub id.
defaults:
  - override /teacher: teacher

data:
  _target_: easyfirst.data.images.images
  path: ???
  image_column: image
  label_column: label
  size: null  # A side, or [height, width]. By default the median image's, shrunk to 64 pixels at most.
