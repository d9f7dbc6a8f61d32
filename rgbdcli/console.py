"""Messages for people on stderr, and keeping them off stdout."""

import io
import json
import logging
import os
import sys
from collections.abc import Mapping

from rgbdcli.flags import with_flags
from stages.core.words import printable

_logger = logging.getLogger("stages")


def shown(text: str) -> str:
    """A line of the library's as the command line shows it: printable, and naming flags."""
    return printable(with_flags(text))


class Stdout:
    """Stdout, for the maker alone: whatever else is printed from now on goes to stderr."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self._descriptor = os.dup(1)
        os.dup2(2, 1)
        self.is_terminal = os.isatty(self._descriptor)

    def write_line(self, line: str) -> None:
        """Write at once. Paths keep their bytes, and letters that the locale lacks are escaped."""
        try:
            rest = os.fsencode(f"{line}\n")
        except UnicodeEncodeError:
            rest = f"{line}\n".encode(sys.getfilesystemencoding(), "backslashreplace")
        while rest:  # With no buffer, a broken pipe leaves nothing to fail again at exit.
            rest = rest[os.write(self._descriptor, rest) :]


class JsonLines(Stdout):
    """Stdout as one JSON object a line, and nothing else. Make it before loading any model."""

    def write(self, event: Mapping[str, object]) -> None:
        """Write one object."""
        self.write_line(json.dumps(event, allow_nan=False))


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
