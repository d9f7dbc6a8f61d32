"""The libraries that only some formats need, each installed by an extra."""

from importlib import import_module
from types import ModuleType

from stages.errors import RgbdError

_EXTRAS = {"exr": ("OpenEXR", "a 16-bit PNG"), "heic": ("pillow_heif", "JPEG or PNG")}


def library(extra: str) -> ModuleType:
    """The library that reads a format. Raises RgbdError, with the cure, if it is not installed."""
    module, plain = _EXTRAS[extra]
    try:
        return import_module(module)
    except ImportError as error:
        raise RgbdError(
            f"reading {extra.upper()} needs rgbd installed with its [{extra}] extra; or convert "
            f"the file to {plain}"
        ) from error
