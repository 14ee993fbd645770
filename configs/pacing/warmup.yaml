# A few rows again and again, and then all of them. With budget=updates, those few take about a sixth of the run.
defaults: [step, _self_]

_target_: easyfirst.curriculum.pacing.warmup
start: 0.05
