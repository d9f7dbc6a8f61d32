"""Compiling loops over arrays with Numba, which only a process that runs one has to load."""

import logging
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from stages.core import process
from stages.core.imports import hidden
from stages.core.parallel import Lazy

log = logging.getLogger(__name__)


class Kernel:
    """A function that is compiled at its first call, and runs without the interpreter lock.

    The machine code is kept on disk, if there is a folder that Numba may write to.
    """

    def __init__(self, function: Callable[..., Any], fastmath: bool | set[str]) -> None:
        self._compiled = Lazy(partial(_compile, function, fastmath))

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled()(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of a global name, so that one kernel can call another."""
        return self._compiled()._numba_type_


def kernel(fastmath: bool | set[str] = False) -> Callable[[Callable[..., Any]], Kernel]:
    """The decorator that makes a Kernel."""
    return partial(Kernel, fastmath=fastmath)


def _compile(function: Callable[..., Any], fastmath: bool | set[str]) -> Any:
    njit = partial(_numba().njit, nogil=True, fastmath=fastmath, error_model="numpy")
    try:
        return njit(function, cache=True)
    except RuntimeError:  # It found no such folder.
        _warn_once()
        return njit(function)


@Lazy
def _numba() -> Any:
    if process.owned:  # A host program's own compiled code might correlate slower.
        with hidden("scipy.linalg.cython_blas"):
            import_module("numba.np.arraymath")
    return import_module("numba")


@cache
def _warn_once() -> None:
    log.warning(
        "every run compiles its code again, since no cache folder is writable: "
        "set NUMBA_CACHE_DIR to one that is"
    )
