"""Messages for people, on stderr."""

import logging
import sys

_logger = logging.getLogger("stages")


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a name cannot forge a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(message: str) -> None:
    """Write one line, under the running command's name."""
    _logger.warning("%s", message)


def open_console(command: str) -> None:
    """Send the library's messages to stderr."""
    _logger.addHandler(_Lines(f"rgbd {command}".strip()))
    _logger.setLevel(logging.INFO)


class _Lines(logging.Handler):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def emit(self, record: logging.LogRecord) -> None:
        over_progress_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        sys.stderr.write(f"{over_progress_bar}{self._prefix}: {printable(record.getMessage())}\n")
        sys.stderr.flush()
