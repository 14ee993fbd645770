defaults:
  - train
  - _self_
  - override ranking: ecvst
  - override pacing: cyclical

seeds: auto     # 4, then 7, then 10, while a candidate is undecided; or a list, such as [0,1,2]
margin: null    # a difference smaller than this does not matter; null is one point of accuracy
controls: true  # also train each candidate's controls
baseline: vanilla
methods:  # RANKING stands for the ranking= setting
  - data_map_gcl_sawtooth            # the best that we know without a teacher
  - RANKING_pcl_cyclical             # the pacing of the authors' follow-up
  - RANKING_pcl                      # the paper's
  - RANKING_pcl_cyclical_hard_first  # a control: does the direction matter?
