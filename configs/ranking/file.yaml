_target_: easyfirst.ranking.file.read
path: ???
by_rank: true  # PCL weighs rows by rank; false weighs them by 1 / difficulty
