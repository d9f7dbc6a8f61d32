"""A short cut through the 16-bit PNGs that OpenCV writes, which is how most depth is stored.

Decoding depth is the pipeline's largest cost after the colour embedder. OpenCV stores every row as
the differences of neighbouring pixels, which a fast inflater and a running sum undo in a third of
the time that libpng takes.
"""

import struct

import numpy as np
from isal import isal_zlib

from stages.core.kernels import kernel
from stages.formats.limits import MAX_PIXELS

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_GREY_WORDS_IN_ORDER = b"\x10\0\0\0\0"
_FIRST_CHUNK = 33
_QUICKLY_DEFLATED = b"\x78\x01"
_DIFFERENCES = 1
_MOSTLY_RUNS = 5
"""From this ratio of compression, as before a plain wall, libdeflate is faster than ISA-L."""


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
    if not only_pixels or parts[0][:2] != _QUICKLY_DEFLATED or width * height > MAX_PIXELS:
        return None
    size = height * (1 + 2 * width)
    inflated = _inflated(b"".join(parts), size)
    if len(inflated) != size or set(inflated[:: 1 + 2 * width]) != {_DIFFERENCES}:
        return None
    return _running_sums(np.frombuffer(inflated, np.uint8).reshape(height, -1))


def _inflated(stream: bytes, size: int) -> bytes:
    """Nothing if the stream is damaged, or holds more than `size` bytes."""
    import imagecodecs

    try:
        if size > _MOSTLY_RUNS * len(stream):
            return bytes(imagecodecs.deflate_decode(stream, out=size))
        inflater = isal_zlib.decompressobj()
        inflated = inflater.decompress(stream, size + 1)
        return inflated if inflater.eof else b""
    except (isal_zlib.error, imagecodecs.DeflateError):  # type: ignore[misc]
        return b""


@kernel()
def _running_sums(rows: np.ndarray) -> np.ndarray:
    """Each row has its filter's number, then a high and a low byte for each pixel."""
    pixels = np.empty((len(rows), rows.shape[1] // 2), np.uint16)
    for y in range(len(rows)):
        high = low = 0
        for x in range(pixels.shape[1]):
            high, low = high + rows[y, 2 * x + 1], low + rows[y, 2 * x + 2]
            pixels[y, x] = high << 8 | low & 255
    return pixels
