# The margin of the audit's held-out scores. It takes seconds, unless a network must score pictures.
_target_: easyfirst.ranking.margin.margin
by_rank: true
needs_classes: true
