_target_: easyfirst.curriculum.selection.pcl
