# @package _global_
# A job array. A job that is pre-empted, or runs out of time, is requeued and goes on from its checkpoint.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  mode: MULTIRUN
  launcher:
    name: easyfirst
    partition: null
    gpus_per_node: ${oc.select:devices,1}  # null for none
    cpus_per_task: 4
    mem_gb: 16
    timeout_min: 240
    max_num_timeout: 100
    stderr_to_stdout: true
