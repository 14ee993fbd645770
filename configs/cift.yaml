defaults:
  - train  # the base model, which may itself have a curriculum
  - _self_
  - crowd: ???

rates: []  # fine-tuning takes a share of optimizer.lr, so that is not tuned
losses: [cce, mse, soft]  # an arm for each: gold labels, squared error to the crowd, cross-entropy to the crowd
tune:
  epochs: 10
  lr_scale: 0.3  # a factor on the base model's learning rate
again: 0  # epochs of base training after fine-tuning; adds those arms, and their control
sick:  # the controls that fine-tune on 100 SICK pairs, and on all of them
  use: false
  path: https://zenodo.org/record/2787612/files/SICK.zip
  source:
    _target_: easyfirst.data.pairs.sick
    path: ${..path}
    setting: sick.path
