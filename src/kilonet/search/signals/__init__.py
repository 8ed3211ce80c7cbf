"""What classifiers of windows and detectors share: how they read a signal, and distort it."""
