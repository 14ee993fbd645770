defaults: [job, _self_]

entity: ???  # your W&B user or team
project: easyfirst
only: null   # show only this data set
