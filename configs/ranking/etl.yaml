defaults: [tl, _self_]

name: etl
_target_: easyfirst.ranking.trained.ensembled
members: 5
