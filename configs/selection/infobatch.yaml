# In each epoch, skip some of the well-learned rows, and weigh the rest of those up.
_target_: easyfirst.curriculum.pruning.infobatch
prune: 0.5    # the share to skip, of the rows whose loss is under the mean
until: 0.875  # the share of the epochs; the later ones use every row
