_target_: easyfirst.curriculum.cleaning.downweight
power: 4  # of the chance that the label is right
