defaults: [job, _self_]

entity: ???  # your W&B user or team
project: easyfirst
data: null   # show only this data set
