# @package _global_
selection:
  _target_: ideas.weigh
  power: 4
