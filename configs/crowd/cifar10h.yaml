# @package _global_
# About 51 votes on each image of CIFAR-10's test set (Peterson et al. 2019).
defaults:
  - override /data: cifar10

crowd:
  name: cifar10h
  _target_: easyfirst.crowd.sets.cifar10h
  path: https://github.com/jcpeterson/cifar-10h/raw/master/data/cifar10h-counts.npy
