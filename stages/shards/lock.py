"""Keeping `clean` and running stages out of each other's way. Stages never block each other."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stages.core.files import private_folder
from stages.errors import RgbdError

LOCK_FILE = ".rgbd-lock"


@contextmanager
def working_in(work: Path) -> Iterator[None]:
    """Mark the work folder as in use, where its file system has locks."""
    with (private_folder(work) / LOCK_FILE).open("a+") as file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_SH)
        yield


@contextmanager
def alone_in(work: Path) -> Iterator[None]:
    """Have the work folder to oneself. Raises RgbdError if a stage is running in it."""
    with (work / LOCK_FILE).open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RgbdError(f"a stage is running in {work}: try again when it ends") from error
        yield
