"""The largest image that any format may hold."""

from stages.errors import CaptureError

MAX_PIXELS = 40_000_000
TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS:,} pixels"


def check_size(width: int, height: int) -> None:
    """Raise CaptureError for an image that is empty or too large."""
    if min(width, height) < 1:
        raise CaptureError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise CaptureError(TOO_MANY_PIXELS)
