# The same share of each class, drawn at random: the control for any other selection.
_target_: easyfirst.curriculum.pruning.at_random
