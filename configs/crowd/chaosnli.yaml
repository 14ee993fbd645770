# @package _global_
# 100 votes on each of 1,514 pairs of SNLI's dev set (Nie et al. 2020).
defaults:
  - override /data: snli

crowd:
  name: chaosnli
  _target_: easyfirst.crowd.sets.chaosnli
  path: https://www.dropbox.com/s/h4j7dqszmpt2679/chaosNLI_v1.0.zip?dl=1
sick:
  use: true
