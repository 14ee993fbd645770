# The rows that cover each class best, in the space of the rows' features. It needs no ranking.
_target_: easyfirst.curriculum.pruning.k_center
