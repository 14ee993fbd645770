# @package _global_
# Your own texts: CSV, TSV, JSON Lines, Excel, Parquet, or a Hub id.
defaults:
  - override /model: ngrams

data:
  _target_: easyfirst.data.texts.texts
  path: ???
  text_column: text  # Or, for pairs of texts, two: [premise, hypothesis]
  label_column: label  # Or, for several labels a row, columns of 0 and 1: [a, b, c]
  encoding: utf-8-sig
  quotes: true  # false where quotation marks are only text, as in many TSV files
  columns: null  # The columns of a file that has no header, such as [text, label]
  split_column: null  # The column that says train, validation or test. By default one called split; false for none
  group_column: null  # Rows with one value here, such as an author, stay in one split. By default found; false for none
  vote_columns: null  # Several people's labels for each row, such as [ann, bob, eve]. Blanks are allowed
  annotator_column: null  # Or, with one vote a line, the column that says whose it is
