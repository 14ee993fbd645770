# @package _global_
defaults: [letter, _self_]

noise: {rate: 0.3, kind: uniform}
