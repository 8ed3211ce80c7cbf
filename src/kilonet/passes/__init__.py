"""Rewrites of a graph: quantization and folding."""
