"""JPEG files, decoded so that damage is an error and a camera's quirk is not.

OpenCV fills what a cut file lacks with grey, and takes twice as long. libjpeg reports only its
first complaint, so a header's quirks are mended, and the picture is then held to the standard.
"""

import re

import numpy as np
import simplejpeg

from stages.errors import CaptureError

START, _END = b"\xff\xd8", b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_JFIF, _SCAN, _PROGRESSIVE = b"\xe0", b"\xda", b"\xc2"
_WHOLE_SPECTRUM = b"\x00\x3f\x00"
_PADDING = re.compile(r"\b\d\d? extraneous bytes before marker 0xd[0-79]")


def decode_jpeg(data: bytes | np.ndarray) -> np.ndarray:
    """RGB pixels, as they are stored."""
    try:
        return simplejpeg.decode_jpeg(data)
    except ValueError:
        header, scan = _mended(bytes(data))
    if len(parts := scan.split(_END, 1)) == 2:  # Webcams pad to a buffer's size with zeros.
        scan = parts[0][: len(parts[0].rstrip(b"\0")) + 16] + _END
    try:
        try:
            return simplejpeg.decode_jpeg(header + scan)
        except ValueError as error:
            if not (_PADDING.search(str(error)) and _END in scan):
                raise
            return simplejpeg.decode_jpeg(header + scan, strict=False)
    except ValueError as error:
        raise CaptureError(f"corrupt image: {error}") from error


def _mended(data: bytes) -> tuple[bytes, bytes]:
    """The header with no stray bytes, JFIF version or odd scan parameters; and all after it."""
    header, at, sequential = bytearray(START), len(START), True
    while match := _SEGMENT.search(data, at):
        at = match.start() + 2 + max(int.from_bytes(match[2]), 2)
        header += data[match.start() : at] * (match[1] != _JFIF)
        sequential &= match[1] != _PROGRESSIVE
        if match[1] == _SCAN:
            return bytes(header[:-3] + _WHOLE_SPECTRUM if sequential else header), data[at:]
    return data, b""
