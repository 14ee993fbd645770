_target_: pytorch_lightning.loggers.CSVLogger
save_dir: ${store}/logs
