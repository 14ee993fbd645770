# @package _global_
selection:
  _target_: scripts.search.ideas.weigh
  power: 4
