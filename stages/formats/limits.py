"""The largest image that any format may hold."""

from stages.errors import CaptureError
from stages.formats.tree import MAX_FILE_BYTES, TOO_LARGE

MAX_PIXELS = 40_000_000
TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS:,} pixels"


def check_size(width: int, height: int, pixel_bytes: int = 1) -> None:
    """Raise CaptureError for an image that is empty or too large.

    Give `pixel_bytes` for a compressed format whose pixels may have any number of channels.
    """
    if min(width, height) < 1:
        raise CaptureError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise CaptureError(TOO_MANY_PIXELS)
    if width * height * pixel_bytes > MAX_FILE_BYTES:
        raise CaptureError(f"once expanded, it is {TOO_LARGE}")
