defaults: [cyclical, _self_]

_target_: easyfirst.curriculum.pacing.sawtooth
fractions: [0.25, 1.0, 0.5, 0.5]
