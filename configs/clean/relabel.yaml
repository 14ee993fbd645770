_target_: easyfirst.curriculum.cleaning.relabel
