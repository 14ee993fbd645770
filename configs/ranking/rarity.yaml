_target_: easyfirst.ranking.text.rarity
