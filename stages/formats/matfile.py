"""A matrix of numbers in a MATLAB file of version 5, 6 or 7.

SciPy's `loadmat` crashes the process on some damaged files, and expands data without bound.
"""

import struct
import zlib
from collections.abc import Iterator

import numpy as np

from stages.errors import CaptureError

_HEADER = 128
_MATRIX, _COMPRESSED = 14, 15
_NUMERIC_CLASSES = range(6, 16)
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}


def read_matrix(data: bytes, name: str, max_bytes: int) -> np.ndarray:
    """The variable's real part, in the type that it is stored in, which may be a narrower one.

    Raises CaptureError if the file is damaged, lacks it, or expands to over `max_bytes`.
    """
    order = {b"\0\1IM": "<", b"\1\0MI": ">"}.get(data[_HEADER - 4 : _HEADER])
    if order is None:
        raise CaptureError("not a MAT file of version 5, 6 or 7")
    try:
        for kind, content in _elements(memoryview(data)[_HEADER:], order):
            if kind == _COMPRESSED:
                expanded = _expand(content, order, max_bytes)
                max_bytes -= len(expanded)
                kind, content = next(_elements(memoryview(expanded), order))
            if kind == _MATRIX and (matrix := _matrix(content, name, order)) is not None:
                return matrix
    except (struct.error, zlib.error, ValueError, LookupError, StopIteration) as error:
        raise CaptureError("the MAT file is damaged") from error
    raise CaptureError(f"it has no matrix of numbers named {name}")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Each element's type and content. One of four bytes or fewer shares a word with its tag."""
    at = 0
    while at < len(data):
        kind, length = struct.unpack_from(order + "2I", data, at)
        if kind >> 16:
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            at += 8
        elif kind:
            yield kind, data[at + 8 : at + 8 + length]
            at += 8 + length + (0 if kind == _COMPRESSED else -length % 8)
        else:
            return


def _expand(content: memoryview, order: str, max_bytes: int) -> bytes:
    """The element inside starts with its length, which lets the faster libdeflate expand it."""
    import imagecodecs

    length = 8 + struct.unpack(order + "2I", zlib.decompressobj().decompress(content[:4096], 8))[1]
    if length > max_bytes:
        raise CaptureError("it expands beyond the size limit")
    try:
        return bytes(imagecodecs.deflate_decode(bytes(content), out=length + 8))
    except imagecodecs.DeflateError as error:
        raise zlib.error from error


def _matrix(content: memoryview, name: str, order: str) -> np.ndarray | None:
    parts = _elements(content, order)
    if struct.unpack_from(order + "I", next(parts)[1])[0] & 0xFF not in _NUMERIC_CLASSES:
        return None
    shape = np.frombuffer(next(parts)[1], order + "u4")[:32].tolist()
    if next(parts)[1] != name.encode():
        return None
    kind, values = next(parts)
    return np.frombuffer(values, order + _TYPES[kind]).reshape(shape, order="F")
