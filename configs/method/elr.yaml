# @package _global_
defaults:
  - override /loss: elr
