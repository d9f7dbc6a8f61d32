"""RGB-D face recognition as a library.

    from stages import evaluate_captures

    print(evaluate_captures("captures").main.rank1)

The names below are loaded on first use, and each stage is a module of its own. Nothing here
prints. Warnings, such as a file that cannot be read, go to the `stages` logger.
"""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stages.datasets.capture import Sensor
    from stages.errors import RgbdError
    from stages.gallery.decisions import Policy
    from stages.pipeline import evaluate_captures
    from stages.recogniser import Recogniser
    from stages.settings import Settings
    from stages.training.dataset import CropDataset
    from stages.watch import Watcher

__all__ = [
    "CropDataset",
    "Policy",
    "Recogniser",
    "RgbdError",
    "Sensor",
    "Settings",
    "Watcher",
    "evaluate_captures",
]
_MODULES = {
    "CropDataset": "training.dataset",
    "Policy": "gallery.decisions",
    "Recogniser": "recogniser",
    "RgbdError": "errors",
    "Sensor": "datasets.capture",
    "Settings": "settings",
    "Watcher": "watch",
    "evaluate_captures": "pipeline",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
