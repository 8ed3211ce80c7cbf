"""The calls that Python programs use: estimators, export, verify and the gradient check."""
