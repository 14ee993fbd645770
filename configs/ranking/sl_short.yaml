name: sl_short
_target_: easyfirst.ranking.text.length
short_first: true
