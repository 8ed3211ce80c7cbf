"""Restate a frozen model in C."""

from kilonet.codegen.generate import OPTIMIZE_GOALS, generate
from kilonet.codegen.text import model_name

__all__ = ["OPTIMIZE_GOALS", "generate", "model_name"]
