# Early-learning regularisation, which resists wrong labels. These are its authors' settings for CIFAR-10.
_target_: easyfirst.training.robust.EarlyLearningLoss
strength: 3.0
momentum: 0.7  # of each row's running average
