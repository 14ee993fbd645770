# @package _global_
# For cift: the poster's experiments. Each base model is trained once, and serves the five held-out scales.
defaults:
  - override /crowd: lalor

losses: [cce, mse]
again: 1
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.subset: 100, 1000, 2000, 10000, 50000, 100000, 200000, 500000
      crowd.held_out: 5E, 5N, 5C, 4N, 4C
