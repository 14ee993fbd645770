# @package _global_
# Your own votes.
crowd:
  name: table
  _target_: easyfirst.crowd.sets.table
  path: ${oc.select:data.path,null}
  split: train   # the split of the source that the votes are for; train for a single file
  columns: null  # the columns that each hold one vote
