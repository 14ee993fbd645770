# @package _global_
# Short texts in 77 classes. docs/results.md says where the files of each regime come from.
defaults:
  - override /model: head
  - override /data: text

encoder: sentence-transformers/all-MiniLM-L6-v2
data:
  path: ${folder}/banking77
  label_column: category
