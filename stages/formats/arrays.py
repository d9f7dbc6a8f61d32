"""Files of plain numbers: `.npy`, PFM and OpenEXR. Each header is checked before any pixel."""

import io
import re
import struct
import tokenize

import numpy as np

from stages.errors import CaptureError
from stages.formats.extras import library
from stages.formats.limits import check_size

_NPY, EXR_START = b"\x93NUMPY", b"v/1\x01"
_PFM = re.compile(rb"P([Ff])\s+(\d{1,9})\s+(\d{1,9})\s+([-+]?)[\d.eE+-]+\r?\n")
_BROKEN = (SyntaxError, ValueError, TypeError, EOFError, struct.error, tokenize.TokenError)
_EXR_DEPTH = ("Z", "depth", "depth.Z", "Y")


def read_array(data: bytes | np.ndarray) -> np.ndarray | None:
    """Pixels (height, width) or (height, width, 3 or 4); None if the file is of another format."""
    head = bytes(data[:64])
    try:
        if head.startswith(_NPY):
            return _npy(data)
        if header := _PFM.match(head):
            return _pfm(data, header)
        return _exr(bytes(data)) if head.startswith(EXR_START) else None
    except _BROKEN as error:
        raise CaptureError(f"corrupt array: {error}") from error


def _npy(data: bytes | np.ndarray) -> np.ndarray:
    file = io.BytesIO(bytes(data))
    old = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read(file)
    sides = [side for side in shape if side != 1] if len(shape) > 2 else list(shape)
    if dtype.kind in "uif" and len(sides) > 2 and sides[2:] not in ([3], [4]):
        raise CaptureError(
            f"an array of the shape {shape} holds several frames, or has its channels first: save "
            "each frame as a file of its own, of the shape (height, width)"
        )
    if dtype.kind not in "uif" or len(sides) < 2:
        raise CaptureError(f"an array of {dtype} with the shape {shape} is not an image")
    check_size(*sides[:2])
    return np.ndarray(sides, dtype, data, file.tell(), order="F" if by_column else "C")


def _pfm(data: bytes | np.ndarray, header: re.Match[bytes]) -> np.ndarray:
    """Rows run from the bottom up, and the sign of the scale gives the byte order."""
    width, height = int(header[2]), int(header[3])
    check_size(width, height)
    shape = (height, width, 3) if header[1] == b"F" else (height, width)
    return np.ndarray(shape, "<f4" if header[4] == b"-" else ">f4", data, header.end())[::-1]


def _exr(data: bytes) -> np.ndarray:
    exr = library("exr")
    if data[5:6] > b"\x07":
        raise CaptureError("an EXR file of several parts, or a deep one, is not read")
    try:
        with exr.File(io.BytesIO(data), header_only=True) as file:
            (left, top), (right, bottom) = (map(int, end) for end in file.header()["dataWindow"])
            count = len(file.header()["channels"])
        check_size(right - left + 1, bottom - top + 1, 4 * count)
        with exr.File(io.BytesIO(data), separate_channels=True) as file:
            channels = {name: channel.pixels for name, channel in file.channels().items()}
    except (RuntimeError, LookupError) as error:
        raise CaptureError("corrupt image: it cannot be decoded") from error
    if {"R", "G", "B"} <= channels.keys() and "Z" not in channels:
        return np.dstack([channels[name] for name in "RGB"])
    if name := next((name for name in (*_EXR_DEPTH, "R") if name in channels), ""):
        return channels[name]
    if len(channels) != 1:
        raise CaptureError(f"its depth channel must be named Z; it has {', '.join(channels)[:80]}")
    return channels.popitem()[1]
