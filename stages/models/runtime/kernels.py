"""Compiling loops over arrays with Numba."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from stages.models.runtime.imports import import_numba

log = logging.getLogger(__name__)


def kernel(fastmath: bool | set[str]) -> Callable[[Callable[..., Any]], Any]:
    """A decorator that compiles a function, to run without the interpreter lock.

    The machine code is kept on disk, if there is a folder that Numba may write to.
    """
    njit = import_numba().njit
    options: dict[str, Any] = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # It found no such folder.
            _warn_once()
            return njit(**options)(function)

    return compiled


@cache
def _warn_once() -> None:
    log.warning(
        "every run compiles its code again, since no cache folder is writable: "
        "set NUMBA_CACHE_DIR to one that is"
    )
