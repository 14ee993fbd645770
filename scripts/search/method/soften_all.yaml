# @package _global_
clean:
  _target_: ideas.soften_all
