_target_: easyfirst.ranking.text.entropy
n: 1
