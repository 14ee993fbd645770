_target_: easyfirst.ranking.dynamics.aum
network: model
recorded: 3           # how many models the record follows
scorer_share: 0.3333  # of `epochs`, for each: together, one vanilla run
needs_classes: true
