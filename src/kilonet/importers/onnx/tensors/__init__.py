"""Import the ONNX graphs that are more than a chain of dense layers."""
