# Generalised cross-entropy, which resists wrong labels.
_target_: easyfirst.training.robust.GeneralisedCrossEntropy
q: 0.7  # near 0 it is the cross-entropy, and at 1 the absolute error
