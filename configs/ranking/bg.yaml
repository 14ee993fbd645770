name: bg
_target_: easyfirst.ranking.text.entropy
n: 2
