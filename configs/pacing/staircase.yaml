_target_: easyfirst.curriculum.pacing.staircase
stages: 3
