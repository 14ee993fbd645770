_target_: easyfirst.ranking.baselines.uniform
blind: true  # It knows nothing about the rows, so a method that uses it is a control.
