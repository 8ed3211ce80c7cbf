"""Portable C for each stage: a template named like its file in model/stages/."""
