defaults: [job, _self_]

responses: ???  # a long or wide table; or Lalor's released zip, which `lalor` downloads
out: irt        # a folder
parameters: 2   # 1 gives all the items one discrimination
prior: null     # true puts the prior on every item; null, on thinly answered ones; false, only where it must
