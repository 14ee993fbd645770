_target_: torch.optim.Adam
lr: 1.0e-3
eps: 1.0e-7
