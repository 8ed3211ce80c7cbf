"""int8 tensor ops from scales and zero points, with the arithmetic of TFLite Micro."""
