"""kilonet among other tools: the scikit-learn estimators."""
