name: head on ${encoder}
_target_: easyfirst.models.head.Head
lr_scale: 2  # a factor on optimizer.lr
encoder:
  _target_: easyfirst.data.encoders.frozen.frozen
  path: ${encoder}
  size: ${encoder_size}
