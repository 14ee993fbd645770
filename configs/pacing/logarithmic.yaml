_target_: easyfirst.curriculum.pacing.logarithmic
start: 0.2  # of the rows
until: 0.8  # of the epochs
