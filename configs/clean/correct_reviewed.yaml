_target_: easyfirst.curriculum.cleaning.correct_reviewed
