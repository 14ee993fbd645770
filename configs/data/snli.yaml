# @package _global_
defaults:
  - override /recipe: paper
  - override /model: nse
  - override /optimizer: nse

data:
  name: snli
  _target_: easyfirst.data.pairs.snli
  path: https://nlp.stanford.edu/projects/snli/snli_1.0.zip
epochs: 40
