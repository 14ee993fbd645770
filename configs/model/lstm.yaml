name: lstm
_target_: easyfirst.models.text.BiLSTM
encoder:
  _target_: easyfirst.data.encoders.sequence
  size: 49536
  length: 350
