"""A file for each kind of stage, with its float and its integer form. Every file here is loaded."""

import pkgutil
from importlib import import_module

from kilonet.model.stage import Activation, Stage

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

# By the name that --activation takes.
ACTIVATIONS: dict[str, Activation] = {
    kind: stage() for kind, stage in sorted(Stage.kinds.items()) if issubclass(stage, Activation)
}
