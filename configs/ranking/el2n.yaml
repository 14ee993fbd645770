defaults: [aum, _self_]

_target_: easyfirst.ranking.dynamics.el2n
at: 0.2  # how far through the record
needs_classes: false
