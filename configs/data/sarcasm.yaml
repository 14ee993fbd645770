# @package _global_
defaults:
  - override /recipe: paper
  - override /model: gru

data:
  name: sarcasm
  _target_: easyfirst.data.texts.texts
  path: raquiba/Sarcasm_News_Headline
  text_column: headline
  label_column: is_sarcastic
  splits: [train]  # The Hub's test split seems to be an older version, which lies inside this one.
  test: 0.1
  validation: 0
epochs: 12
