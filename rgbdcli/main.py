"""The entry point. It prepares the process before any library is loaded."""

import gc
import os
import signal
import sys
import warnings
from typing import NoReturn

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Imports make many objects, and none of them garbage.


def main() -> NoReturn:
    """Run the command in `sys.argv`."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback for a Ctrl-C during start-up.
    # Idle threads of BLAS, torch and OpenCV would spin, and so starve the workers.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Torch takes its large tensors anew in each step; huge pages spare most of the page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Pillow warns of damaged tags and large images. What matters of that becomes a capture's error.
    warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)$")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    from rgbdcli.run import run
    from stages.core import process

    process.owned = True
    status = run(sys.argv[1:])
    gc.freeze()  # The next stage waits for this exit, which would first search every object.
    sys.exit(status)
