"""Image files as bytes: what they hold, and their pixels."""

import io
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg
from PIL import Image

from stages.errors import CaptureError

MAX_PIXELS = 64_000_000
_JPEG_START = b"\xff\xd8"


class ImageInfo(NamedTuple):
    """What an image's header says. The size is that of the stored pixels."""

    width: int
    height: int
    eight_bit: bool
    channels: int


def probe(data: bytes) -> ImageInfo:
    """Read the header and check any checksums, without decoding."""
    try:
        with Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise CaptureError(f"larger than the limit of {MAX_PIXELS:,} pixels")
            image.verify()
            return ImageInfo(*image.size, image.mode[0] not in "IF", len(image.getbands()))
    except Image.UnidentifiedImageError as error:
        raise CaptureError("not an image file" if data else "the file is empty") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise CaptureError(f"corrupt image: {error}") from error


def decode_colour(data: bytes | np.ndarray) -> np.ndarray:
    """RGB uint8 pixels, as stored."""
    if bytes(data[:2]) == _JPEG_START:
        try:
            return simplejpeg.decode_jpeg(data)  # Twice as fast as OpenCV.
        except ValueError as error:
            raise CaptureError(f"corrupt image: {error}") from error
    return _decode(data, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


def decode_depth(data: bytes | np.ndarray) -> np.ndarray:
    """Depth in the file's own type and unit, with 0 for holes."""
    depth = _decode(data, cv2.IMREAD_UNCHANGED)
    if depth.ndim == 3:
        if np.ptp(depth[..., :3], axis=2).mean() > 2:
            raise CaptureError(
                "this is a colourised picture of depth, from which distances cannot be "
                "recovered; export the 16-bit or raw depth"
            )
        depth = depth[..., 1]
    if depth.dtype.kind != "u":
        depth = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32)
    return depth


def encode_depth(depth: np.ndarray) -> bytes:
    """A file that `decode_depth` reads back exactly."""
    return cv2.imencode(".png" if depth.dtype.kind == "u" else ".tiff", depth)[1].tobytes()


def _decode(data: bytes | np.ndarray, flags: int) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise CaptureError("corrupt image: it cannot be decoded")
    return image
