defaults: [uniform, _self_]

chooses_rows: true  # in place of the pacing and the algorithm
dynamic:
  _target_: easyfirst.curriculum.dynamic.dihcl
  weight: 0.5  # of the newest loss, in the moving average
  warm_up: 3   # epochs on every row
  shrink: 0.9  # of the subset, each epoch after those
  floor: 0.2
