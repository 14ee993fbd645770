name: crowd
_target_: easyfirst.ranking.crowd.vote_entropy
path: ${data.path}
columns: null  # the columns that each hold one vote
by_rank: true
