"""2-D convolutional networks, on pictures or on the frames of a sensor array."""
