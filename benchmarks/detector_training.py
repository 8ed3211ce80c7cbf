"""The time to train a detector, beside PyTorch, which must be installed.

    python -m benchmarks.detector_training

One core, float32, AdamW, 200 steps of 32 streams. kilonet's time includes cutting and distorting
the streams and making their targets. PyTorch is given finished batches. Each figure is the least
CPU time of three runs, taken in turn with the peer's.
"""
