# The hardest rows of each class. It suits clean labels, and a large share.
_target_: easyfirst.curriculum.pruning.hardest
