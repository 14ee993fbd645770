name: ug
_target_: easyfirst.ranking.text.entropy
n: 1
