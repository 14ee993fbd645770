early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: validation_loss
  mode: min
  patience: 3
