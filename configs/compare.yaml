defaults:
  - train
  - _self_
  - override ranking: ecvst
  - override pacing: cyclical
  - override selection: ccs  # for keep=

seeds: auto     # 4, then 7, then 10, while a candidate is undecided; or a list, such as [0,1,2]
folds: auto     # the seeds take turns at this many test folds; auto is 5 for a small file with no test rows, or else 1
margin: null    # a difference smaller than this does not matter; null is one point of accuracy
controls: true  # also train each candidate's controls
baseline: vanilla
methods: null   # the candidates' names, in which RANKING stands for the ranking= setting
reviews: null   # the audit page's reviews.csv, which adds the candidate relabel
test_reviews: null  # reviews of the test rows that compare has asked for
test_labels: auto  # they are in doubt where an audit finds many wrong training labels; trusted says that they are right
keep: null      # is this share of the rows enough? Or several, such as [0.3,0.5,0.7]

usual:  # what is tried where neither methods=, keep=, selection=, clean= nor reviews= is given
  methods:  # each only where it is expected to help
    - downweight                       # if a quick audit flags 2% of the labels
    - data_map_gcl_sawtooth            # if the learning rate is constant, and the weights are not averaged
  otherwise:  # if neither is: the first of these that is quick, for as many updates as vanilla
    - margin_gcl_linear                # it needs that quick audit
    - data_map_gcl_sawtooth
  with_votes: [soft_votes, consensus]  # in their place, where the data has several people's votes
  curricula:  # in their place, given a setting such as ranking= or pacing=
    - data_map_gcl_sawtooth
    - RANKING_pcl_cyclical             # the pacing of the authors' follow-up
    - RANKING_pcl                      # the paper's
    - RANKING_pcl_cyclical_hard_first  # a control: does the direction matter?
  pruning_ranking: data_map  # for keep=, unless ranking= is given
