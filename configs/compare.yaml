defaults:
  - train
  - _self_
  - override ranking: ecvst
  - override pacing: cyclical

baseline: vanilla
methods:  # RANKING stands for the ranking= setting
  - vanilla
  - data_map_gcl_sawtooth            # the best that we know without a teacher
  - RANKING_pcl_cyclical             # the pacing of the authors' follow-up
  - RANKING_pcl                      # the paper's
  - vanilla_decay                    # control: is a decaying learning rate all that it takes?
  - uniform_pcl_sawtooth             # controls: is it the pacing, whatever the ranking?
  - uniform_pcl_cyclical
  - uniform_pcl
  - RANKING_pcl_cyclical_hard_first  # control: does the direction matter?
