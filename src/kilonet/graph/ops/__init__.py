"""A file for each kind of op, with its float and its integer form. Every file here is loaded."""

import pkgutil
from importlib import import_module

from kilonet.graph.op import Activation, Op

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

# By the name that --activation takes.
ACTIVATIONS: dict[str, Activation] = {
    kind: op() for kind, op in sorted(Op.kinds.items()) if issubclass(op, Activation)
}
