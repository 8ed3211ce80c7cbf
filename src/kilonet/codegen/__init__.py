"""Restate a frozen model in C."""

from kilonet.codegen.generate import generate
from kilonet.codegen.text import model_name

__all__ = ["generate", "model_name"]
