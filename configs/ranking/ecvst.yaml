defaults: [cvst, _self_]

name: ecvst
_target_: easyfirst.ranking.trained.ensembled
members: 5
