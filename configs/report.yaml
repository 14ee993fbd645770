defaults: [job, _self_]

store: store
baseline: vanilla  # the method that the others are compared with
