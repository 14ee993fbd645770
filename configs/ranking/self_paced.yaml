defaults: [uniform, _self_]

name: self_paced
dynamic:
  _target_: easyfirst.curriculum.dynamic.self_paced
