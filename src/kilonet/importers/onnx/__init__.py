"""Import an ONNX file. The onnx package is an extra, so it is loaded only when it is needed."""
