_target_: easyfirst.ranking.trained.single
network: teacher
cross_validated: true
