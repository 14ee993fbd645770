# @package _global_
# The first 10,000 training pictures of CIFAR-10, and its first 5,000 test pictures.
defaults:
  - override /model: head
  - override /data: image

encoder: facebook/dinov2-small
encoder_size: 112
data:
  path: ${folder}/cifar10
  image_column: img
