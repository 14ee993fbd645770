_target_: easyfirst.ranking.baselines.random
blind: true  # It knows nothing about the rows, so a method that uses it is a control.
