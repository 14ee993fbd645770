# @package _global_
# Your own images: class folders, a table of paths and labels, Parquet, or a Hub id.
defaults:
  - override /teacher: teacher

data:
  _target_: easyfirst.data.images.images
  path: ???
  image_column: image  # If there is none of this name: file_name, or the only column of pictures
  label_column: label  # Or, for several labels a row, columns of 0 and 1: [a, b, c]
  size: null  # A side, or [height, width]. By default the median image's, shrunk to 64 pixels at most.
  columns: null  # The columns of a table that has no header, such as [image, label]
  split_column: null  # The column that says train, validation or test. By default one called split; false for none
  group_column: null  # Rows with one value here, such as a patient, stay in one split. By default found; false for none
  vote_columns: null  # Several people's labels for each row, such as [ann, bob, eve]. Blanks are allowed
  annotator_column: null  # Or, with one vote a line, the column that says whose it is
