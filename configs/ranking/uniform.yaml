_target_: easyfirst.ranking.baselines.uniform
