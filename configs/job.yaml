# Hydra's own settings, shared by every job. Results go to the store, so Hydra makes no folders and keeps no logs.
defaults:
  - _self_
  - override /hydra/hydra_logging: none
  - override /hydra/job_logging: none

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${oc.select:store,.}/sweeps
    subdir: .
  callbacks:
    sweep_folder:
      _target_: easyfirst.cli.sweeps.SweepFolder
    job_counter:
      _target_: easyfirst.cli.sweeps.JobCounter
  help:
    app_name: easyfirst
