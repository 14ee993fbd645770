# null is the task's own: the cross-entropy, the squared error, or with several labels a binary cross-entropy for each.
# Any function of (outputs, targets) will do, or a class that makes one.
_target_: null
label_smoothing: 0.0
