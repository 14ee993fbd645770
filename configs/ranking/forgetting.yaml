defaults: [aum, _self_]

name: forgetting
_target_: easyfirst.ranking.dynamics.forgetting
