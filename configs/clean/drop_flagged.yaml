_target_: easyfirst.curriculum.cleaning.drop_flagged
