_target_: easyfirst.curriculum.cleaning.reviewed_only
