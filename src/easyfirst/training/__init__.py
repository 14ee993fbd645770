"""Training: module.py has the step and the loss, and fit.py runs it."""
