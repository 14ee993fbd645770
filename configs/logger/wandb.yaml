# Sends the config, the curves and the hardest examples to Weights & Biases.
_target_: pytorch_lightning.loggers.WandbLogger
project: easyfirst
entity: null
offline: false
save_dir: ${store}
