defaults: [uniform, _self_]

dynamic:
  _target_: easyfirst.curriculum.dynamic.self_paced
