# Linearly to zero.
_target_: easyfirst.training.schedules.linear_decay
