# @package _global_
# Your own table of numbers, categories and gaps: CSV, TSV, JSON Lines, Excel, Parquet, or a Hub id.
defaults:
  - override /model: mlp

data:
  _target_: easyfirst.data.features.table
  path: ???
  label_column: label  # Or, for several labels a row, columns of 0 and 1: [a, b, c]
  ignored_columns: null  # Columns not to learn from, such as [notes, discharge_date]
  kept_columns: null  # Columns to learn from, though they seem to be identifiers or copies of the label
  categorical_columns: null  # Columns whose numbers are codes, such as [postcode]
  encoding: utf-8-sig
  quotes: true  # false where quotation marks are only text
  columns: null  # The columns of a file that has no header, such as [age, town, label]
  split_column: null  # The column that says train, validation or test. By default one called split; false for none
  group_column: null  # Rows with one value here, such as a patient, stay in one split. By default found; false for none
  vote_columns: null  # Several people's labels for each row, such as [ann, bob, eve]. Blanks are allowed
  annotator_column: null  # Or, with one vote a line, the column that says whose it is
