"""Portable C for each op: a template named like its file in graph/ops/."""
