# @package _global_
# News in 4 classes. People gave the training labels, and a fifth of them are wrong.
defaults:
  - override /model: head
  - override /data: text

encoder: sentence-transformers/all-MiniLM-L6-v2
data:
  path: ${folder}/noisyag
