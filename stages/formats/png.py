"""A short cut through the 16-bit PNGs that OpenCV writes, which is how most depth is stored.

Decoding depth is the pipeline's largest cost after the colour embedder. OpenCV stores every row as
the differences of neighbouring pixels, which ISA-L and a running sum undo in under half the time
that libpng takes.
"""

import struct

import numpy as np
from isal import isal_zlib

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_GREY_WORDS_IN_ORDER = b"\x10\0\0\0\0"
_FIRST_CHUNK = 33
_QUICKLY_DEFLATED = b"\x78\x01"
_DIFFERENCES = 1


def decode_differences(data: memoryview) -> np.ndarray | None:
    """The uint16 pixels of such a file, or None for any other, and for a damaged one."""
    if data[:16] != _START or data[24:29] != _GREY_WORDS_IN_ORDER:
        return None
    width, height = struct.unpack_from(">II", data, 16)
    parts, position = [], _FIRST_CHUNK
    while data[position + 4 : position + 8] == b"IDAT":
        end = position + 8 + int.from_bytes(data[position : position + 4])
        parts.append(data[position + 8 : end])
        position = end + 4
    only_pixels = parts and data[position + 4 : position + 8] == b"IEND"
    if not only_pixels or parts[0][:2] != _QUICKLY_DEFLATED:
        return None
    inflater = isal_zlib.decompressobj()
    try:
        inflated = inflater.decompress(b"".join(parts), height * (1 + 2 * width) + 1)
        rows = np.frombuffer(inflated, np.uint8).reshape(height, 1 + 2 * width)
    except (isal_zlib.error, ValueError, OverflowError):  # type: ignore[misc]
        return None
    if not inflater.eof or (rows[:, 0] != _DIFFERENCES).any():
        return None
    pixels = np.empty((height, width, 2), np.uint8)  # Low byte first; the file has it last.
    np.cumsum(rows[:, 1:].reshape(pixels.shape), axis=1, dtype=np.uint8, out=pixels[..., ::-1])
    return pixels.view("<u2")[..., 0]
