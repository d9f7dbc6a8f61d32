"""The entry point. It prepares the process before any library is loaded."""

import ctypes
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Imports make many objects, and none of them garbage.


def main() -> NoReturn:
    """Run the command in `sys.argv`."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback for a Ctrl-C during start-up.
    # The stages bring their own workers, and a pool inside each worker would only fight them.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    _keep_freed_memory()
    _take_long_turns()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    from rgbdcli.run import run

    status = run(sys.argv[1:])
    gc.freeze()  # The next stage waits for this exit, which would first search every object.
    sys.exit(status)


def _keep_freed_memory() -> None:
    """Have glibc reuse the memory of one shard for the next: fresh pages cost more than a copy."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def _take_long_turns() -> None:
    """Have Linux let a worker finish its turn on a core before the one that it woke starts."""
    with suppress(AttributeError, OSError):
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
