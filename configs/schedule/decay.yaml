# Linearly to zero.
name: decay
_target_: easyfirst.training.schedules.linear_decay
