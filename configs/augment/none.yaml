# The inputs as they are.
