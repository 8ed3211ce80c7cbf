"""The trained model: its inputs, ops and head, and its reference arithmetic."""

from kilonet.graph.heads import UNKNOWN, Target, Task
from kilonet.graph.model import Model
from kilonet.graph.sensor import Quantity, Sensor

__all__ = ["UNKNOWN", "Model", "Quantity", "Sensor", "Target", "Task"]
