defaults: [job, _self_]

store: store
baseline: vanilla
