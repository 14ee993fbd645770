_target_: torch.optim.RMSprop
lr: 1.0e-3
alpha: 0.9
eps: 1.0e-7
