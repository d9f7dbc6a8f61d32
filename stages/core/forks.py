"""Workers that are copies of this process, for work that often holds the interpreter lock.

A copy starts at once and shares the models that are loaded, which a new interpreter would not.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any

from stages.core import process
from stages.core.parallel import Item, Output, map_ordered
from stages.errors import RgbdError

_function: Callable[[Any], Any]


def map_forked(
    function: Callable[[Item], Output], items: Iterable[Item], workers: int
) -> Generator[Output, None, None]:
    """As `map_ordered`, whose threads do the work wherever a fork is not safe.

    The first item is done here, so that whatever `function` loads is loaded once.
    """
    if not (process.owned and sys.platform == "linux" and workers > 1):
        yield from map_ordered(function, items, workers)
        return
    items = iter(items)
    yield from map(function, islice(items, 1))
    if not (second := list(islice(items, 1))):
        return
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _begin, (function,))
    try:
        pool.submit(int)  # It forks at its first task, which must come before any thread starts.
        yield from map_ordered(_call, chain(second, items), workers, pool)
    except BrokenProcessPool as error:
        raise RgbdError("a worker was killed, perhaps for memory: try fewer `jobs`") from error


def _begin(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports it, and ends its workers.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would hold the pipe open, and the next stage would wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
