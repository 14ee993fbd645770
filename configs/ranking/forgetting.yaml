defaults: [aum, _self_]

_target_: easyfirst.ranking.dynamics.forgetting
