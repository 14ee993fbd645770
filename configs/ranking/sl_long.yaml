_target_: easyfirst.ranking.text.length
short_first: false
