"""Training: backpropagation by hand, in numpy. Start with network.py, then descent.py."""
