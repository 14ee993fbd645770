name: sl_long
_target_: easyfirst.ranking.text.length
short_first: false
