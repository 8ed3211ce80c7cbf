"""Training: backpropagation by hand, in numpy. Read network.py, layers/ and descent.py."""
