_target_: easyfirst.training.schedules.cosine
