# @package _global_
# An invented task, which needs no download: is an odd number of the first few bits set? A few training rows are easy.
defaults:
  - override /model: mlp

data:
  name: parity
  _target_: easyfirst.data.parity.parity
  rows: 20_000
  bits: 50
  relevant: 7         # the bits that the label depends on
  sparse_share: 0.05  # of the training rows. These are the easy ones.
  sparse_bits: 0.03   # the chance that a bit is set in such a row; in any other it is a half
epochs: 6             # a short run, in which plain training does not find the rule
