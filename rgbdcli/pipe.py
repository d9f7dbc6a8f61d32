"""A command's stdin and stdout. `stages.shards.listing` describes the text that they carry."""

import os
import select
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from rgbdcli.console import Stdout, say, shown
from stages.errors import RgbdError, UsageError
from stages.shards.listing import ManifestRef, entries_in, lines_in

if TYPE_CHECKING:
    from stages.shards.sets import ShardSet
    from stages.shards.stream import Stream

SILENCE_SECONDS = 3
_STORED_SUFFIXES = (".h5", ".json", ".safetensors")


class Pipe:
    """One command's ends of the pipe.

    Attributes:
        missed: The gates that were missed, here or upstream.
        on_terminal: A person reads the output, so it holds only the notes, as plain lines.
    """

    def __init__(self, stage: str) -> None:
        """Take stdout for the stream, and send whatever else is printed to stderr."""
        self.stage = stage
        self.missed: list[str] = []
        self._out = Stdout()
        self.on_terminal = self._out.is_terminal

    def mark(self, word: str, text: str) -> None:
        """Write a framing line."""
        if not self.on_terminal:
            self._out.write_line(f"#: {word} {shown(text)}")

    def note(self, lines: Iterable[str]) -> None:
        """Write lines for people, which later stages skip."""
        for line in lines:
            self._out.write_line(shown(line) if self.on_terminal else f"# {shown(line)}")

    def send(self, source: "Stream | ShardSet") -> None:
        """Write each file's path the moment that it is whole, and then name its set.

        A terminal is told instead what was made, unless that is scores, whose tables follow.
        """
        from rgbdcli.progress import counting, made_lines
        from stages.shards.stream import Stream

        stream = Stream.of(source)
        for file in counting(stream, self.stage):
            if not self.on_terminal:
                self._out.write_line(_one_line(file))
        for one in stream.sets():
            if self.on_terminal:
                self.note(made_lines(one, self.stage))
            elif one.manifest:
                self._out.write_line(f"#: set {_one_line(one.manifest)}")

    def close(self) -> None:
        """End the stream in good order."""
        for gate in self.missed:
            self.mark("missed", gate)
        self.mark("end", self.stage)

    def receive(self, arguments: list[str] | None, no_input: bool = False) -> "Stream":
        """The input named by the arguments, or else stdin. Having none is a usage error."""
        if stream := self.receive_if_any(arguments, no_input):
            return stream
        raise UsageError("no input: pipe the previous stage in, or give its shards as arguments")

    def receive_if_any(self, arguments: list[str] | None, no_input: bool) -> "Stream | None":
        """As `receive`, but None when there are no arguments and not one byte on stdin."""
        from stages.shards.stream import Stream

        parts: list[Iterable[Path | ManifestRef]] = []
        for argument in arguments or ():
            path = Path(argument)
            if argument == "-":
                if no_input or not (lines := _stdin_lines(demanded=True)):
                    raise UsageError("the argument - demands input on stdin, and there is none")
                parts.append(entries_in(lines, self.missed.append))
            elif path.is_dir() or path.suffix in _STORED_SUFFIXES:
                parts.append([path])
            else:
                parts.append(entries_in(lines_in(path.open("rb")), self.missed.append))
        if not arguments and not no_input and (lines := _stdin_lines(demanded=False)):
            parts.append(entries_in(lines, self.missed.append))
        return Stream.of(chain.from_iterable(parts)) if parts else None


def _one_line(path: Path) -> str:
    if "\n" in str(path) or "\r" in str(path):
        raise RgbdError(f"a path with a line break cannot pass through a pipe: {str(path)!r}")
    return str(path)


def _stdin_lines(demanded: bool) -> Iterator[str] | None:
    """The lines on stdin, or None if it ends without a byte or is a terminal nobody asked for."""
    if sys.stdin is None or (sys.stdin.isatty() and not demanded):
        return None
    if not select.select([0], [], [], SILENCE_SECONDS)[0]:
        say("waiting for paths of shards on stdin; pass --no-input if none will come")
    # A reader of its own, since a thread blocked on sys.stdin would abort the interpreter's exit.
    lines = lines_in(os.fdopen(os.dup(0), "rb"))
    first = next(lines, None)
    return None if first is None else chain([first], lines)
