_target_: easyfirst.curriculum.cleaning.soften_flagged
