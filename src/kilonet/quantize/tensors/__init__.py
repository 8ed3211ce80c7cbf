"""int8 tensor stages from scales and zero points, with the arithmetic of TFLite Micro."""
