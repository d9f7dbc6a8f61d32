"""A table as the datasets of an HDF5 file. Only a process that needs one imports this.

Columns go through h5py's low-level calls. Most are small, and its usual objects would take as long
again, with the interpreter lock held.
"""

import io
import json
from collections.abc import Callable, Mapping
from pathlib import Path

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t

from stages.core.table import Row, Table


def read_table(content: bytes, wanted: Callable[[str], bool]) -> Table:
    """The columns of a whole file whose names `wanted` accepts."""
    with h5py.File(io.BytesIO(content), "r") as file:
        names = json.loads(file.attrs["columns"])
        return {name: _read_column(file, name) for name in names if wanted(name)}


def read_row(path: Path, index: int) -> Row:
    """One row, with no other read."""
    with h5py.File(path, "r", locking=False) as file:
        names = json.loads(file.attrs["columns"])
        return {name: _decoded(file[name][index : index + 1 or None])[0] for name in names}


def encode_table(table: Table, attributes: Mapping[str, object], offset: int) -> memoryview:
    """The bytes of a file, which must follow a user block of `offset` bytes."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=offset, libver=("earliest", "v108")) as file:
        file.attrs.update(attributes, columns=json.dumps(list(table)))
        _write_columns(file, table)
    return buffer.getbuffer()[offset:]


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
