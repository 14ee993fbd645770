_target_: torch.optim.SGD
lr: 0.05
momentum: 0.9
nesterov: true
weight_decay: 5.0e-4
