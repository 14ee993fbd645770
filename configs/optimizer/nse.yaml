# As Munkhdalai & Yu train the NSE.
_target_: torch.optim.Adam
lr: 3.0e-4
weight_decay: 3.0e-5
