# @package _global_
# A table of 16 numbers, in 26 classes.
defaults:
  - override /data: table

data:
  path: ${folder}/letter.csv
  subset: 5000
