_target_: easyfirst.curriculum.cleaning.soft_votes
