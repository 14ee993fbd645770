defaults: [aum, _self_]

_target_: easyfirst.ranking.dynamics.data_map
by: confidence  # or variability
needs_classes: false
