_target_: easyfirst.curriculum.cleaning.drop_at_random
