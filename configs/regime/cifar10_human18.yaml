# @package _global_
defaults: [cifar10, _self_]

noise:  # CIFAR-10N
  path: ${folder}/cifar10n.csv
  column: random_label2
