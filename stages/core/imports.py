"""Importing a library without a part of it that is not wanted."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import cast


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """Make a module seem absent within the block, unless it is loaded already."""
    sys.modules.setdefault(module, cast(ModuleType, None))
    try:
        yield
    finally:
        if sys.modules.get(module) is None:
            sys.modules.pop(module, None)
