"""The text that passes between stages: paths, one a line, framed by lines that start with `#`.

    #: begin align
    /data/rgbd-work/align/captures-1f3a/9c1e.h5
    # any note or table
    #: set /data/rgbd-work/align/captures-1f3a/set-77b0.json
    #: end align

`#: failed ...` takes the place of the end, and `#: missed ...` reports a gate. See docs/pipes.md.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from stages.errors import RgbdError, UpstreamError

MAX_LINE = 1 << 16
_START = b"#: begin "


@dataclass(frozen=True)
class ManifestRef:
    """An entry which brings no files, but says that those given are the set of this manifest."""

    manifest: Path


def is_saved_output(path: Path) -> bool:
    """Whether a file holds what a stage wrote to stdout."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_START)) == _START


def lines_in(file: BinaryIO) -> Iterator[str]:
    """Each line as it arrives. The file is closed after the last."""
    with file:
        while line := file.readline(MAX_LINE):
            yield os.fsdecode(line).strip()


def entries_in(
    lines: Iterable[str], on_missed_gate: Callable[[str], None] = lambda gate: None
) -> Iterator[Path | ManifestRef]:
    """The files and sets that the lines name. Raises UpstreamError unless they end in order."""
    unfinished: list[str] = []
    for line in lines:
        if not line.startswith("#"):
            if "\0" in line:
                raise RgbdError("the input is binary; it must be paths of shards, one a line")
            if line:
                yield Path(line)
            continue
        word, _, text = line.removeprefix("#: ").partition(" ")
        if word == "failed":
            raise UpstreamError(text)
        elif word == "begin":
            unfinished.append(text)
        elif word == "end" and text in unfinished:
            unfinished.remove(text)
        elif word == "set":
            yield ManifestRef(Path(text))
        elif word == "missed":
            on_missed_gate(text)
    if unfinished:
        raise UpstreamError(f"{unfinished[0]}: its output broke off; was it killed?")
