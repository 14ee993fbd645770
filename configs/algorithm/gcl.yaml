_target_: easyfirst.curriculum.selection.gcl
