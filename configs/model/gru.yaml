name: gru
_target_: easyfirst.models.text.BiGRU
encoder:
  _target_: easyfirst.data.encoders.sequence
  size: 10000
  length: 100
