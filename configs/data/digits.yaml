# @package _global_
# scikit-learn's 1,797 digits of 8 x 8 pixels, which need no download.
defaults:
  - override /teacher: teacher

data:
  name: digits
  _target_: easyfirst.data.images.digits
epochs: 9
rates: []
