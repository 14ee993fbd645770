# About as many rows from every level of difficulty.
_target_: easyfirst.curriculum.pruning.ccs
strata: 50          # levels, of equal width in difficulty
drop_hardest: null  # the share dropped first; null falls from 0.3 at keep=0.1 to 0 at keep=0.5
