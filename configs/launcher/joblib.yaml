# @package _global_
# One machine. Workers take the GPUs in turn, and joblib divides the cores between them.
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  launcher:
    n_jobs: ${workers:${oc.select:device,cpu},${oc.select:devices,1}}  # one for each GPU, or else for each core
    batch_size: 1
