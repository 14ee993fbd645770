# @package _global_
defaults:
  - override /loss: gce
