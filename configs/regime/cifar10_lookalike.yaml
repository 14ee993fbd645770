# @package _global_
defaults: [cifar10, _self_]

noise: {rate: 0.3, kind: lookalike}
