"""Torch's settings, which are global, changed for the length of a block only."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch


class _OneThread:
    """A context in which torch computes on the calling thread alone, for any number of callers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._usual = 1

    def __enter__(self) -> None:
        with self._lock:
            threads = torch.get_num_threads()  # Also fixes this thread's own count, on first use.
            if not self._inside:
                self._usual = threads
            self._inside += 1
            torch.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            torch.set_num_threads(self._usual)


one_thread = _OneThread()


@contextmanager
def full_precision() -> Iterator[None]:
    """Keep cuDNN from computing float32 in TF32, as it does by default. One thread at a time."""
    allowed = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = allowed
