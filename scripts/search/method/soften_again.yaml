# @package _global_
clean:
  _target_: scripts.search.ideas.soften_again
  rounds: 3
