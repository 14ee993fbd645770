defaults: [tl, _self_]

_target_: easyfirst.ranking.trained.ensembled
members: 5
