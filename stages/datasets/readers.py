"""The table of dataset layouts."""

from collections.abc import Callable
from pathlib import Path

from stages.datasets.capture import Capture
from stages.datasets.folder import read_folder

READERS: dict[str, Callable[[Path], list[Capture]]] = {"folder": read_folder}
