defaults: [job, _self_]

store: store
baseline: null     # the method that the others are compared with; null is compare's, or else vanilla
methods: null      # the rows to show, such as [vanilla,ours]; null shows them all
margin: null       # a difference smaller than this does not matter; null is the one that compare was given
code: newest       # all also shows the runs that earlier versions of the code made
