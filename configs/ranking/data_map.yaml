defaults: [aum, _self_]

name: data_map
_target_: easyfirst.ranking.dynamics.data_map
by: confidence  # or variability
