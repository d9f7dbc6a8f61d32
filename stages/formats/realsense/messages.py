"""The few ROS messages that a RealSense recording holds, in ROS 1's layout or ROS 2's.

They are unpacked here because ROS libraries compile the definitions that a recording carries
into Python, and because librealsense's `Image` has a field that the standard one lacks.
"""

import struct
from typing import Any, Literal

import cv2
import numpy as np

from stages.errors import CaptureError
from stages.formats.limits import check_size

Layout = Literal["ros1", "ros2", "ros2 compressed"]
_FORMATS: dict[str, tuple[int, int | None]] = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), (2, cv2.COLOR_YUV2RGB_YUYV)),
    **dict.fromkeys(("uyvy", "yuv422"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("mono8", "8uc1", "y8"), (1, None)),
    **dict.fromkeys(("mono16", "16uc1", "y16", "z16"), (2, None)),
}
"""The bytes of a pixel in each encoding, and what makes RGB of them."""
_DEPTH_PREAMBLE = 12


class Fields:
    """Reads a message's fields in order. ROS 2 has a preamble, and aligns each to its size."""

    def __init__(self, message: bytes, layout: Layout) -> None:
        self._aligned = layout != "ros1"
        self._data, self._at = memoryview(message)[4 * self._aligned :], 0

    def numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        """The next values of a `struct` type."""
        size = struct.calcsize(code)
        start = self._at + (-self._at % size if self._aligned else 0)
        self._at = start + count * size
        return struct.unpack_from(f"<{count}{code}", self._data, start)

    def block(self) -> memoryview:
        """The next run of bytes."""
        (length,) = self.numbers("I")
        self._at += length
        return self._data[self._at - length : self._at]

    def text(self) -> str:
        """The next string, in lower case."""
        return bytes(self.block()).rstrip(b"\0").decode("ascii", "replace").lower()

    def after_header(self) -> "Fields":
        """These fields, past the standard header of a time and a name."""
        self.numbers("I", 2 if self._aligned else 3)
        self.block()
        return self

    def rest(self) -> memoryview:
        """What has not been read."""
        return self._data[self._at :]


def image(message: bytes, layout: Layout) -> tuple[bytes | np.ndarray, float | None]:
    """An image file, or RGB or one-channel pixels; and mm per unit, if the message gives that."""
    try:
        fields = Fields(message, layout).after_header()
        if layout == "ros2 compressed":
            skipped = _DEPTH_PREAMBLE if "compresseddepth" in fields.text() else 0
            return bytes(fields.block()[skipped:]), None
        pixels = _pixels(fields)
        metres = fields.numbers("f")[0] if layout == "ros1" and len(fields.rest()) == 4 else 0
        return pixels, millimetres(metres) if metres else None
    except (struct.error, ValueError, cv2.error) as error:
        raise CaptureError("the recording's frame is damaged") from error


def millimetres(metres: float) -> float:
    """A depth unit, without the error of its storage as a short float."""
    if not 0 < metres < 1:
        raise CaptureError(f"the recording gives a depth unit of {metres} m")
    return float(f"{1000 * metres:.6g}")


def _pixels(fields: Fields) -> np.ndarray:
    height, width = fields.numbers("I", 2)
    check_size(width, height)
    if (encoding := fields.text()) not in _FORMATS:
        raise CaptureError(f"its pixel format {encoding[:20]!r} is not read: record RGB8 and Z16")
    size, conversion = _FORMATS[encoding]
    (big,), (step,) = fields.numbers("?"), fields.numbers("I")
    rows = np.frombuffer(fields.block(), np.uint8, height * step).reshape(height, step)
    pixels = rows[:, : width * size].reshape(height, width, size)
    if conversion is not None:
        return cv2.cvtColor(pixels, conversion)
    if size == 2:
        return pixels.view(">u2" if big else "<u2")[..., 0].astype(np.uint16)
    return (pixels if size == 3 else pixels[..., 0]).copy()
