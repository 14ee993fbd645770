_target_: easyfirst.ranking.crowd.vote_entropy
path: ${oc.select:data.path,null}
columns: null  # the columns that each hold one vote
by_rank: true
needs_classes: true
