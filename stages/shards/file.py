"""One shard: an immutable HDF5 file of columns.

HDF5 lets a file start with a user block that its readers skip. Ours holds two lines of text:
the format version with checksums, and the header as JSON. So a shard can be identified without
reading its data, and is checked whole before HDF5 parses any of it. See docs/shards.md.
"""

import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from stages.core.files import replacing
from stages.core.hashing import digest
from stages.core.table import Row, Table
from stages.errors import ShardError
from stages.shards.provenance import Step, recipe_of

FORMAT_VERSION = 1
SUFFIX = ".h5"
_FIRST_LINE = re.compile(rb"rgbd-shard ([1-9]\d*) (.*)\n")
_FIRST_LINE_ROOM = 128


class Facts(TypedDict, total=False):
    """What later stages need to know of a shard's rows without reading them.

    Attributes:
        rows: How many there are.
        keys: Each capture's `key`.
        usable: For each modality, the number of captures in which it can be used.
        failures: Each file that could not be used, with the reason.
        new_failures: Those of them that no earlier stage had found.
        colour_without_landmarks: The captures with usable colour or infrared, but no landmarks.
        inputs: Of scores: the keys of the shards that they were made from.
        about: Of scores: what all the matrices of the set have in common.
        trial: Of scores: what is known of this matrix.
    """

    rows: int
    keys: list[str]
    usable: dict[str, int]
    failures: list[str]
    new_failures: list[str]
    colour_without_landmarks: int
    inputs: Sequence[str]
    about: Any
    trial: Any


@dataclass(frozen=True)
class Header:
    """What a shard says of itself.

    Attributes:
        kind: `frames`, `crops`, `embeddings` or `scores`.
        name: The dataset's short name, for folder names and messages.
        history: The stages that made it, first to last.
        input: A digest of what the last of them was given.
    """

    kind: str
    name: str
    history: tuple[Step, ...]
    input: str
    facts: Facts = field(default_factory=lambda: Facts())

    @property
    def key(self) -> str:
        """A digest of all that determines the shard's content."""
        return digest(recipe_of(self.history), self.input)


@dataclass(frozen=True)
class Shard:
    """A shard on disk whose header has been read and checked."""

    path: Path
    header: Header
    _offset: int
    _checksum: str

    @classmethod
    def open(cls, path: Path) -> "Shard":
        """Read the header. Raises ShardError unless the file is a shard of its full length."""
        try:
            with path.open("rb") as file:
                first = _FIRST_LINE.fullmatch(file.readline(_FIRST_LINE_ROOM))
                if not first:
                    raise ShardError(f"{path} is not an rgbd shard, or its start is damaged")
                if int(first[1]) > FORMAT_VERSION:
                    raise ShardError(
                        f"{path} has shard format {int(first[1])}, and this release reads up to "
                        f"{FORMAT_VERSION}: upgrade rgbd"
                    )
                line = file.readline().rstrip(b"\n")
                size = file.seek(0, io.SEEK_END)
        except OSError as error:
            raise ShardError(f"cannot read the shard {path}: {error.strerror}") from error
        if first[2] != digest(line).encode():
            raise _damaged(path)
        fields = json.loads(line)
        offset, length, checksum = fields.pop("data")
        if size != offset + length:
            raise _damaged(path)
        fields["history"] = tuple(Step(**step) for step in fields["history"])
        return cls(path, Header(**fields), offset, checksum)

    def read(self, wanted: Callable[[str], bool] = lambda column: True) -> Table:
        """Verify the checksum, and read the columns whose names `wanted` accepts."""
        from stages.shards.hdf5 import read_table

        content = self.path.read_bytes()
        if digest(memoryview(content)[self._offset :]) != self._checksum:
            raise _damaged(self.path)
        return read_table(content, wanted)

    def row(self, index: int) -> Row:
        """One row, for readers that jump about. This skips the checksum: `read` once before."""
        from stages.shards.hdf5 import read_row

        return read_row(self.path, index)


def write_shard(path: Path, header: Header, table: Table) -> Shard:
    """Write a shard under a temporary name, then rename it."""
    from stages.shards.hdf5 import encode_table

    described = vars(header) | {"history": [vars(step) for step in header.history]}
    # HDF5 wants a power of two, with room here for the checksums that are not yet known.
    offset = 1 << (len(json.dumps(described)) + 3 * _FIRST_LINE_ROOM).bit_length()
    attributes = {"format_version": FORMAT_VERSION, "provenance": json.dumps(described)}
    data = encode_table(table, attributes, offset)
    checksum = digest(data)
    line = json.dumps(described | {"data": [offset, len(data), checksum]}).encode()
    block = f"rgbd-shard {FORMAT_VERSION} {digest(line)}\n".encode() + line + b"\n"
    with replacing(path) as partial, partial.open("wb") as out:
        out.write(block.ljust(offset, b"\0"))
        out.write(data)
    return Shard(path, header, offset, checksum)


def _damaged(path: Path) -> ShardError:
    return ShardError(f"the shard {path} is damaged: delete it and run the pipeline again")
