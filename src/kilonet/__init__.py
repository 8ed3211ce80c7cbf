"""From a sensor log to a small, proven neural network in C."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kilonet.errors import CheckError, InputError, KilonetError
from kilonet.version import __version__

if TYPE_CHECKING:
    from kilonet.graph import Model
    from kilonet.python.estimators import Classifier, Regressor
    from kilonet.python.from_sklearn import from_sklearn
    from kilonet.python.gradients import gradient_check
    from kilonet.python.shipping import export, verify
    from kilonet.results.model_file import load

# Loaded on first use, so that `kilonet --help` does not wait for numpy and scikit-learn.
_HOMES = {
    "Classifier": "kilonet.python.estimators",
    "Regressor": "kilonet.python.estimators",
    "export": "kilonet.python.shipping",
    "verify": "kilonet.python.shipping",
    "from_sklearn": "kilonet.python.from_sklearn",
    "gradient_check": "kilonet.python.gradients",
    "Model": "kilonet.graph",
    "load": "kilonet.results.model_file",
}

__all__ = [
    "CheckError",
    "Classifier",
    "InputError",
    "KilonetError",
    "Model",
    "Regressor",
    "__version__",
    "export",
    "from_sklearn",
    "gradient_check",
    "load",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kilonet' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
