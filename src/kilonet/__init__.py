"""From a sensor log to a small, proven neural network in C."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kilonet.errors import CheckError, InputError, KilonetError
from kilonet.version import __version__

if TYPE_CHECKING:
    from kilonet.interop.estimators import Classifier, Regressor
    from kilonet.interop.from_sklearn import from_sklearn
    from kilonet.interop.gradients import gradient_check
    from kilonet.interop.shipping import export, verify
    from kilonet.model import Model, load

# Loaded on first use, so that `kilonet --help` does not wait for numpy and scikit-learn.
_HOMES = {
    "Classifier": "kilonet.interop.estimators",
    "Regressor": "kilonet.interop.estimators",
    "export": "kilonet.interop.shipping",
    "verify": "kilonet.interop.shipping",
    "from_sklearn": "kilonet.interop.from_sklearn",
    "gradient_check": "kilonet.interop.gradients",
    "Model": "kilonet.model",
    "load": "kilonet.model",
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
