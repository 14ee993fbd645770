name: mlp
_target_: easyfirst.models.table.TableNet
lr_scale: 10  # a factor on optimizer.lr
encoder:
  _target_: easyfirst.data.encoders.table
  size: 256  # how many of a column's commonest categories are told apart
