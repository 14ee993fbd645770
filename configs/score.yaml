defaults:
  - train
  - _self_
  - override ranking: ecvst

seeds: [0]  # for rankings that differ by seed: st, cvst, tl, cvtl, random
out: null   # a CSV of the training rows, with their difficulties
