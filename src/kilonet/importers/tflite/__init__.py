"""Import .tflite files."""
