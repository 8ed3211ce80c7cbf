"""A file for each kind of trainable layer. layer.py says what each must offer."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from kilonet.learn.layers.layer import TrainableLayer


@cache
def layer_kinds() -> tuple[type[TrainableLayer], ...]:
    """Every layer in this folder, so that neither the C nor the tests need a list."""
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    return tuple(
        kind
        for module in modules
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__ == module.__name__
        and issubclass(kind, TrainableLayer)
        and kind.__module__ != TrainableLayer.__module__
    )
