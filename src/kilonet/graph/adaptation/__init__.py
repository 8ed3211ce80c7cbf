"""Learning on the device. kind.py has the contract. Every file here is loaded."""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
