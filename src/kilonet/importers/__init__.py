"""kilonet among other tools: scikit-learn, ONNX and notebooks."""
