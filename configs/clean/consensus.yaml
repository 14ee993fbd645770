_target_: easyfirst.curriculum.cleaning.consensus
