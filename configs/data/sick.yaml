# @package _global_
defaults:
  - override /recipe: paper
  - override /model: nse
  - override /optimizer: nse

data:
  name: sick
  _target_: easyfirst.data.pairs.sick
  path: https://zenodo.org/record/2787612/files/SICK.zip
epochs: 40
