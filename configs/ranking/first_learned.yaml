defaults: [aum, _self_]

_target_: easyfirst.ranking.dynamics.first_learned
