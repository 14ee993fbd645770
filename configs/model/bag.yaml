name: bag
_target_: easyfirst.models.text.BagOfWords
encoder:
  _target_: easyfirst.data.encoders.bag
  size: 10000
