name: tg
_target_: easyfirst.ranking.text.entropy
n: 3
