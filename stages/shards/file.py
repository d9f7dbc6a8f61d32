"""One shard: an immutable HDF5 file of columns.

HDF5 lets a file start with a user block that its readers skip. Ours holds two lines of text:
the format version with checksums, and the header as JSON. So a shard can be identified without
reading its data, and is checked whole before HDF5 parses any of it. See docs/shards.md.

Columns go through h5py's low-level calls. Most are small, and its usual objects would take as long
again, with the interpreter lock held.
"""

import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t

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
        content = self.path.read_bytes()
        if digest(memoryview(content)[self._offset :]) != self._checksum:
            raise _damaged(self.path)
        with h5py.File(io.BytesIO(content), "r") as file:
            names = json.loads(file.attrs["columns"])
            return {name: _read_column(file, name) for name in names if wanted(name)}

    def row(self, index: int) -> Row:
        """One row, for readers that jump about. This skips the checksum: `read` once before."""
        with h5py.File(self.path, "r", locking=False) as file:
            names = json.loads(file.attrs["columns"])
            return {name: _decoded(file[name][index : index + 1 or None])[0] for name in names}


def write_shard(path: Path, header: Header, table: Table) -> Shard:
    """Write a shard under a temporary name, then rename it."""
    described = vars(header) | {"history": [vars(step) for step in header.history]}
    # HDF5 wants a power of two, with room here for the checksums that are not yet known.
    offset = 1 << (len(json.dumps(described)) + 3 * _FIRST_LINE_ROOM).bit_length()
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=offset, libver=("earliest", "v108")) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["provenance"] = json.dumps(described)
        file.attrs["columns"] = json.dumps(list(table))
        _write_columns(file, table)
    data = buffer.getbuffer()[offset:]
    checksum = digest(data)
    line = json.dumps(described | {"data": [offset, len(data), checksum]}).encode()
    block = f"rgbd-shard {FORMAT_VERSION} {digest(line)}\n".encode() + line + b"\n"
    with replacing(path) as partial, partial.open("wb") as out:
        out.write(block.ljust(offset, b"\0"))
        out.write(data)
    return Shard(path, header, offset, checksum)


def _read_column(file: h5py.File, name: str) -> np.ndarray:
    dataset = h5d.open(file.id, name.encode())
    column = np.empty(dataset.shape, dataset.dtype)
    dataset.read(h5s.ALL, h5s.ALL, column)
    return _decoded(column)


def _write_columns(file: h5py.File, table: Table) -> None:
    link, creation = h5p.create(h5p.LINK_CREATE), h5p.create(h5p.DATASET_CREATE)
    link.set_create_intermediate_group(True)
    link.set_char_encoding(h5t.CSET_UTF8)
    creation.set_obj_track_times(False)
    for name, column in table.items():
        data = np.ascontiguousarray(_encoded(column))
        kind, space = h5t.py_create(data.dtype, logical=True), h5s.create_simple(data.shape)
        dataset = h5d.create(file.id, name.encode(), kind, space, creation, link)
        dataset.write(h5s.ALL, h5s.ALL, data)


def _encoded(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "U":
        text = np.strings.encode(column, "utf-8", "surrogateescape")
        return text.view(h5py.string_dtype("utf-8", text.dtype.itemsize))
    return column.astype(h5py.vlen_dtype(np.uint8)) if column.dtype.kind == "O" else column


def _decoded(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "S":
        return np.strings.decode(column, "utf-8", "surrogateescape")
    return column


def _damaged(path: Path) -> ShardError:
    return ShardError(f"the shard {path} is damaged: delete it and run the pipeline again")
