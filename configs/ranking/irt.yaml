_target_: easyfirst.ranking.crowd.irt_difficulty
network: model
members: 5
path: null  # people's answers, in place of the models'
parameters: 2
by_rank: true
needs_classes: true
