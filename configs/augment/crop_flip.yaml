_target_: easyfirst.training.augment.crop_flip
shift: 4
flip: true
