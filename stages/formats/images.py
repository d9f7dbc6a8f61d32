"""Image files and arrays as bytes: what they hold, and their pixels."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image

from stages.errors import CaptureError, RgbdError
from stages.formats import jpeg
from stages.formats.arrays import EXR_START, read_array
from stages.formats.depth_channels import depth_channel
from stages.formats.extras import library
from stages.formats.heic import decode_heic, heic_size, is_heic
from stages.formats.limits import TOO_MANY_PIXELS, check_size
from stages.formats.png import decode_differences
from stages.formats.tree import Content
from stages.geometry.infrared import stretched, without_dots

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM", "WEBP", "AVIF")
_TIFF = (b"II*\0", b"MM\0*")
_ABSURD = 1e12
_METADATA_BYTES = 32 << 10
_BROKEN = (OSError, SyntaxError, ValueError, TypeError, EOFError, RuntimeError, struct.error)
Data = bytes | np.ndarray


class ImageInfo(NamedTuple):
    """What an image's header says.

    Attributes:
        size: Width and height, once it is turned upright.
        kind: `byte` or `word` for one channel of 8 or of more bits, `float`, or `colour`.
        orientation: The EXIF code of the turn that makes it upright; 1 for none.
    """

    size: tuple[int, int]
    kind: str
    orientation: int = 1


def decodable(content: Content) -> Content:
    """The content, or else which library must be installed to decode it.

    A file then counts as unread, so that the next run tries it again.
    """
    try:
        if isinstance(content, bytes) and (content.startswith(EXR_START) or is_heic(content[:64])):
            library("exr" if content.startswith(EXR_START) else "heic")
    except RgbdError as error:
        return str(error)
    return content


def probe(data: bytes) -> ImageInfo:
    """Read the header and check any checksums, without decoding."""
    if (array := read_array(data)) is not None:
        return describe(array)
    if is_heic(data[:64]):
        return ImageInfo(heic_size(data), "colour")
    if data.startswith(_TIFF) and (size := _float_tiff_size(data)):
        return ImageInfo(size, "float")
    with _opened(data) as image:
        check_size(*image.size)
        orientation = _orientation(image)
        size = image.size[::-1] if orientation > 4 else image.size
        kinds = {"1": "byte", "L": "byte", "I": "word", "F": "float"}
        kind = kinds.get(image.mode.partition(";")[0], "colour")
        image.verify()
        return ImageInfo(size, kind, orientation)


def _float_tiff_size(data: bytes) -> tuple[int, int] | None:
    """The size of a TIFF of doubles or of points, which only OpenCV opens; None for any other."""
    tags, names = Image.Exif(), ExifTags.Base
    try:
        tags.load(data)
        size = int(tags[names.ImageWidth]), int(tags[names.ImageLength])
        bits = int(np.max(tags[names.BitsPerSample])) * int(tags.get(names.SamplesPerPixel, 1))
        if bits <= 32 or np.max(tags[names.SampleFormat]) != 3:
            return None
    except (*_BROKEN, LookupError):
        return None
    check_size(*size, bits // 8)
    return size


def describe(pixels: np.ndarray) -> ImageInfo:
    """What `probe` would say of these pixels."""
    kind = "float" if pixels.dtype.kind == "f" else "byte" if pixels.itemsize == 1 else "word"
    colour = pixels.ndim == 3 and pixels.dtype.kind == "u"
    return ImageInfo((pixels.shape[1], pixels.shape[0]), "colour" if colour else kind)


def decode_colour(data: Data) -> np.ndarray:
    """RGB uint8 pixels, upright."""
    return clean_colour(_picture(data))


def decode_infrared(data: Data) -> np.ndarray:
    """One upright channel of uint8 or uint16."""
    return one_channel(_picture(data))


def one_channel(pixels: np.ndarray) -> np.ndarray:
    """A picture's brightness."""
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def clean_colour(pixels: np.ndarray) -> np.ndarray:
    """RGB uint8 from RGB or grey in 8 or 16 bits. Grey may be infrared, and is treated as such."""
    if pixels.ndim == 3 and np.ptp(pixels[::32, ::32], axis=2).any():
        unused = 16 - max(int(pixels.max()).bit_length(), 10) if pixels.itemsize > 1 else 0
        return (pixels >> (8 - unused)).astype(np.uint8) if pixels.itemsize > 1 else pixels
    grey = one_channel(pixels)
    clean = without_dots(stretched(grey) if grey.itemsize > 1 else grey)
    return pixels if clean is grey and pixels.ndim == 3 else cv2.cvtColor(clean, cv2.COLOR_GRAY2RGB)


def _picture(data: Data) -> np.ndarray:
    """Upright RGB or grey, in uint8 or uint16."""
    head = bytes(data[:64])
    if is_heic(head):
        return decode_heic(bytes(data))
    if (pixels := read_array(data)) is not None:
        pixels = np.array(pixels if pixels.ndim == 2 else pixels[..., :3], order="C")
    elif head.startswith(jpeg.START):
        pixels = _as_tagged(jpeg.decode_jpeg(data), data)
    elif head[4:8] == b"ftyp":
        with _opened(data) as image:
            pixels = upright(np.array(image.convert("RGB")), _orientation(image))
    else:
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        pixels = _as_tagged(_decode(data, flags), data)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise CaptureError(f"a picture must be uint8 or uint16, and this is {pixels.dtype}")
    return pixels


def decode_depth(data: Data, *, few: bool = False) -> np.ndarray:
    """Upright depth in the file's own unit, as uint8, uint16 or float32, with 0 for holes.

    For just a `few` files, the short cut through PNG is not worth loading.
    """
    if (array := read_array(data)) is not None:
        return clean_depth(array)
    if not few and (plain := decode_differences(np.frombuffer(data, np.uint8).data)) is not None:
        return plain
    if bytes(data[:2]) == jpeg.START:
        return _as_tagged(clean_depth(jpeg.decode_jpeg(data)), data)
    return _as_tagged(clean_depth(_decode(data, cv2.IMREAD_UNCHANGED)), data)


def clean_depth(depth: np.ndarray) -> np.ndarray:
    """One channel of uint8, uint16 or float32, in which what is not a positive number is 0."""
    if depth.ndim == 3:
        depth = depth_channel(depth)
    if depth.dtype in (np.uint8, np.uint16):
        return depth
    with np.errstate(over="ignore", invalid="ignore"):
        depth = depth.astype(np.float32)
    return np.where((depth > 0) & (depth < _ABSURD), depth, np.float32(0))


def encode_depth(depth: np.ndarray, room: int = 0) -> bytes:
    """A file that `decode_depth` reads back exactly, compressed unless it fits `room` bytes."""
    if depth.dtype.kind == "f":
        words = depth.clip(0, 65535).astype(np.uint16)
        depth = words if np.array_equal(words, depth) else depth
    if depth.nbytes <= room:
        method = cv2.IMWRITE_TIFF_COMPRESSION_NONE
    elif depth.dtype.kind == "f":
        method = cv2.IMWRITE_TIFF_COMPRESSION_ADOBE_DEFLATE
    else:
        return cv2.imencode(".png", depth)[1].tobytes()
    return cv2.imencode(".tiff", depth, (cv2.IMWRITE_TIFF_COMPRESSION, method))[1].tobytes()


def encode_colour(rgb: np.ndarray, room: int = 0) -> bytes:
    """A file that `decode_colour` reads back exactly, compressed unless it fits `room` bytes."""
    bgr = rgb if rgb.ndim == 2 else cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".bmp" if rgb.nbytes <= room else ".png", bgr)[1].tobytes()


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Pixels turned and mirrored as an EXIF orientation code says."""
    if orientation == 1:
        return pixels
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    flips = ((), (1,), (0, 1), (0,))[(orientation - 1) % 4]
    return np.ascontiguousarray(np.flip(pixels, flips))


def _as_tagged(pixels: np.ndarray, data: Data) -> np.ndarray:
    head = bytes(data[:_METADATA_BYTES])
    if not (b"Exif" in head or b"eXIf" in head or head.startswith(b"RIFF")):  # WebP's comes last.
        return pixels
    with _opened(data) as image:
        return upright(pixels, _orientation(image))


def _orientation(image: Image.Image) -> int:
    """The turn that decoding leaves undone. Both libraries turn a TIFF themselves."""
    exif = Image.Exif()
    try:
        exif.load(image.info.get("exif", b""))
    except _BROKEN:
        return 1
    code = exif.get(ExifTags.Base.Orientation)
    return code if isinstance(code, int) and 1 <= code <= 8 else 1


@contextmanager
def _opened(data: Data) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(bytes(data)), formats=_FORMATS) as image:
            yield image
    except Image.UnidentifiedImageError as error:
        unknown = "not an image file of a known format: convert it to PNG"
        raise CaptureError(unknown if len(data) else "the file is empty") from error
    except Image.DecompressionBombError as error:
        raise CaptureError(TOO_MANY_PIXELS) from error
    except _BROKEN as error:
        raise CaptureError(f"corrupt image: {error}") from error


def _decode(data: Data, flags: int) -> np.ndarray:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise CaptureError("corrupt image: it cannot be decoded")
    return image
