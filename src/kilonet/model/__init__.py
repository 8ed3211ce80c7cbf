"""The trained model: its inputs, stages and head, its reference arithmetic and its file."""

from kilonet.model.file_format import load
from kilonet.model.heads import UNKNOWN, Target, Task
from kilonet.model.model import Model
from kilonet.model.sensor import Quantity, Sensor

__all__ = ["UNKNOWN", "Model", "Quantity", "Sensor", "Target", "Task", "load"]
