name: teacher
_target_: easyfirst.models.convnets.Teacher
