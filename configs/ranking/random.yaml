_target_: easyfirst.ranking.baselines.random
