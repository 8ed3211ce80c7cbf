"""From a window of raw samples to the features that the network reads, in float32."""
