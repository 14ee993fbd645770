# One learning rate throughout, as in the paper.
