name: ${.path}
_target_: easyfirst.models.pretrained.Transformer
path: distilbert/distilbert-base-uncased  # a Hub id, or a folder
lr_scale: 0.05  # a factor on optimizer.lr: the usual 1e-3 would wreck pretrained weights
encoder:
  _target_: easyfirst.data.encoders.pretrained
  path: ${..path}
  length: 128
