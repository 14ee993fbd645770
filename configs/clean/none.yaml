# The labels are trained on as they are.
