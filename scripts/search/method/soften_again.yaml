# @package _global_
clean:
  _target_: ideas.soften_again
  rounds: 3
