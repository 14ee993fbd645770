defaults: [cvtl, _self_]

name: ecvtl
_target_: easyfirst.ranking.trained.ensembled
members: 5
