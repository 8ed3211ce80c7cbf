"""The frozen model: its reference arithmetic and its file format."""

from kilonet.model.file_format import load
from kilonet.model.frozen import UNKNOWN, Model, Target, Task
from kilonet.model.network import Layer
from kilonet.model.sensor import Sensor

__all__ = ["UNKNOWN", "Layer", "Model", "Sensor", "Target", "Task", "load"]
