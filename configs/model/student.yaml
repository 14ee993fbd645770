name: student
_target_: easyfirst.models.convnets.Student
