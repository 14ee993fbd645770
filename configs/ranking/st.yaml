_target_: easyfirst.ranking.trained.single
network: model
cross_validated: false
