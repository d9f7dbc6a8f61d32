"""HEIC photographs, through the `pillow-heif` package. It turns them upright itself."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from stages.errors import CaptureError
from stages.formats.extras import library
from stages.formats.limits import check_size


def is_heic(head: bytes) -> bool:
    """Whether a file starts as HEIF does, and is not AVIF, which is one kind of that."""
    brand = head[8:12] in (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
    return head[4:8] == b"ftyp" and brand and b"avif" not in head[:64]


def heic_size(data: bytes) -> tuple[int, int]:
    """Width and height, from the header."""
    with _opened(data) as image:
        return image.size


def decode_heic(data: bytes) -> np.ndarray:
    """uint8 RGB, or grey."""
    with _opened(data) as image:
        pixels = np.atleast_3d(np.asarray(image))
        return np.array(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0])


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    heif = library("heic")
    try:
        image = heif.open_heif(io.BytesIO(data))
        check_size(*image.size)
        yield image
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError, IndexError) as error:
        why = " ".join(str(error).split())
        raise CaptureError(f"this HEIC file cannot be read ({why}): convert it to JPEG") from error
