# @package _global_
# As a practitioner would train: a tuned rate that decays to zero, and averaged weights.
defaults:
  - override /schedule: cosine

average: true
rates: auto
