name: glove_conv
_target_: easyfirst.models.text.GloveConv
encoder:
  _target_: easyfirst.data.encoders.glove
  path: ${glove.path}
  release: 6B.100d
  size: 20000
  length: 200
