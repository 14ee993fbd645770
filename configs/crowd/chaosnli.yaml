# @package _global_
# 100 votes on each of 1,514 pairs of SNLI's dev set (Nie et al. 2020).
defaults:
  - override /data: snli

crowd:
  name: chaosnli
  _target_: easyfirst.crowd.sets.chaosnli
  path: hf://datasets/earino/chaosnli@eb7cc18dbfa0f161d93a2b22c7856ca0faafcf2b/raw/chaosNLI_snli.jsonl
sick:
  use: true
