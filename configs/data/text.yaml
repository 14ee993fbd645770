# @package _global_
# Your own texts: CSV, TSV, JSON Lines, Parquet, or a Hub id.
defaults:
  - override /model: bag

data:
  _target_: easyfirst.data.texts.texts
  path: ???
  text_column: text
  label_column: label
  encoding: utf-8-sig
  quotes: true  # false where quotation marks are only text, as in many TSV files
