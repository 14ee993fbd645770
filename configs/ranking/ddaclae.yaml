defaults: [irt, _self_]

parameters: 1
in_logits: true
chooses_rows: true  # in place of the pacing and the algorithm
dynamic:
  _target_: easyfirst.curriculum.dynamic.ddaclae
  floor: 0.05  # the easiest share of the rows, which it always trains on
