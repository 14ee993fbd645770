defaults: [st, _self_]

name: est
_target_: easyfirst.ranking.trained.ensembled
members: 5
