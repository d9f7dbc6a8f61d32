"""Notes of which shard some unchanged files made, so that a rerun need not read them.

A stamp digests all that goes into a shard, with each file's status standing in for its content.
It only ever saves time: without its note, the files are read, and the shard is found by its key.
"""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stages.core.files import replacing
from stages.core.hashing import digest
from stages.shards.file import SUFFIX, Shard
from stages.shards.store import stored_at

NOTE = re.compile(r"\.[0-9a-f]{32}\.stamp")
SETTLING_SECONDS = 3
"""A file this fresh could change again within one tick of its file system's clock."""


def stamp_of(files: Iterable[Path], *facts: object) -> str | None:
    """A digest that any write to the files alters, or None if their status cannot be relied on."""
    settled = time.time() - SETTLING_SECONDS
    try:
        statuses = [file.stat() for file in files]
    except (OSError, ValueError):
        return None
    if any(max(one.st_mtime, one.st_ctime) > settled for one in statuses):
        return None
    # Programs can set a file's date back, but not the time of its last change of status.
    return digest([(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses], *facts)


def note_for(folder: Path, stamp: str) -> Path:
    """Where a stamp's note lies, among a recipe's shards."""
    return folder / f".{stamp}.stamp"


def write_note(note: Path, shard: Shard) -> None:
    """Record that the stamp's files made this shard."""
    with replacing(note) as partial:
        partial.write_bytes(bytes.fromhex(shard.header.key))


def noted_shard(note: Path) -> Shard | None:
    """The shard that a note names, if both are there and whole."""
    with suppress(OSError):
        return stored_at(note.with_name(note.read_bytes().hex() + SUFFIX))
    return None
