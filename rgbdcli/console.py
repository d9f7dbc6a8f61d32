"""Messages for people on stderr, and keeping them off stdout."""

import io
import json
import logging
import os
import sys
from collections.abc import Mapping
from typing import BinaryIO

from rgbdcli.flags import with_flags
from stages.core.words import printable

_logger = logging.getLogger("stages")


def shown(text: str) -> str:
    """A line of the library's as the command line shows it: printable, and naming flags."""
    return printable(with_flags(text))


def take_stdout() -> BinaryIO:
    """Stdout, for the caller alone: whatever else is printed from now on goes to stderr."""
    sys.stdout.flush()
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return out


class JsonLines:
    """Stdout as one JSON object a line, and nothing else. Make it before loading any model."""

    def __init__(self) -> None:
        self._out = take_stdout()

    def write(self, event: Mapping[str, object]) -> None:
        """Write one object, at once."""
        self._out.write(json.dumps(event, allow_nan=False).encode() + b"\n")
        self._out.flush()


def say(message: str) -> None:
    """Write one line, under the running command's name."""
    _logger.warning("%s", message)


def open_console(command: str) -> None:
    """Send the library's messages to stderr, and escape what the locale cannot show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _logger.addHandler(_Lines(f"rgbd {command}".strip()))
    _logger.setLevel(logging.INFO)


class _Lines(logging.Handler):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def emit(self, record: logging.LogRecord) -> None:
        over_progress_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        sys.stderr.write(f"{over_progress_bar}{self._prefix}: {shown(record.getMessage())}\n")
        sys.stderr.flush()
