# @package _global_
# As the papers train: one learning rate throughout, and the weights as they are.
average: false
