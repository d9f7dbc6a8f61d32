"""One image of a capture, decoded only if something needs its pixels."""

from collections.abc import Callable
from typing import Self

import numpy as np

from stages.datasets.capture import Picture
from stages.errors import CaptureError
from stages.formats import images
from stages.formats.images import describe, probe


class LazyImage:
    """An image file, or pixels. Raises CaptureError if the picture is neither.

    Attributes:
        file: The bytes to store as they are; None for pixels that must be encoded.
    """

    def __init__(
        self,
        picture: Picture,
        decode: Callable[[bytes], np.ndarray],
        clean: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        if isinstance(picture, str):
            raise CaptureError(picture)
        if isinstance(picture, np.ndarray):
            picture = clean(picture)
        self.file = picture if isinstance(picture, bytes) else None
        self.info = probe(picture) if isinstance(picture, bytes) else describe(picture)
        self._picture, self._decode = picture, decode

    @classmethod
    def colour(cls, picture: Picture) -> Self:
        """An image whose pixels are RGB."""
        return cls(picture, images.decode_colour, images.clean_colour)

    @classmethod
    def depth(cls, picture: Picture, *, few: bool = False) -> Self:
        """An image whose pixels are depth, in the file's own unit. See `decode_depth`."""
        return cls(picture, lambda file: images.decode_depth(file, few=few), images.clean_depth)

    @classmethod
    def infrared(cls, picture: Picture) -> Self:
        """An image whose pixels are one channel of 8 or 16 bits, as the sensor gave them."""
        return cls(picture, images.decode_infrared, images.one_channel)

    @property
    def pixels(self) -> np.ndarray:
        """The pixels, upright."""
        if isinstance(self._picture, bytes):
            self._picture = self._decode(self._picture)
        return self._picture
