# @package _global_
# Rehearses a Slurm sweep on this machine. All of its jobs start at once.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  mode: MULTIRUN
  launcher:
    timeout_min: 10080
    stderr_to_stdout: true
