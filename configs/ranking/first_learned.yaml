defaults: [aum, _self_]

name: first_learned
_target_: easyfirst.ranking.dynamics.first_learned
