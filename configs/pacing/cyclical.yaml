_target_: easyfirst.curriculum.pacing.cyclical
fractions: [0.25, 0.5, 1.0, 0.5]
passes:  # How many epochs to run, given vanilla's
  _target_: easyfirst.curriculum.pacing.whole_cycles
  fractions: ${..fractions}
  share: 0.6667  # of vanilla's updates
