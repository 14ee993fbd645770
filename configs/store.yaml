defaults: [job, _self_]

store: store
free: []  # any of leftovers, checkpoints, caches, scorers, weights
