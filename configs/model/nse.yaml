name: nse
_target_: easyfirst.models.nse.NSE
clip: 15
encoder:
  _target_: easyfirst.data.encoders.glove
  path: ${glove.path}
  release: 840B.300d
  size: null  # every word that has a vector
  length: 32
  pad_left: true
