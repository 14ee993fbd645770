# @package _global_
defaults: [banking77, _self_]

noise: {rate: 0.3, kind: lookalike}
