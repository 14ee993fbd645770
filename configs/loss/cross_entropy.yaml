# Any function of (outputs, targets) will do, or a class that makes one.
_target_: torch.nn.functional.cross_entropy
label_smoothing: 0.0
