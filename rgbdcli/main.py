"""The entry point. It prepares the process before any library is loaded."""

import ctypes
import os
import signal
import sys
from typing import NoReturn

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def main() -> NoReturn:
    """Run the command in `sys.argv`."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback for a Ctrl-C during start-up.
    # The stages bring their own workers, and a pool inside each worker would only fight them.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    _keep_freed_memory()

    from rgbdcli.run import run

    sys.exit(run(sys.argv[1:]))


def _keep_freed_memory() -> None:
    """Have glibc reuse the memory of one shard for the next: fresh pages cost more than a copy."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
