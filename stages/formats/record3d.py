"""Record3D's `.r3d`: a ZIP of `metadata`, `rgbd/<n>.jpg` and LZFSE-compressed `rgbd/<n>.depth`."""

import json
import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stages.errors import CaptureError
from stages.formats.calibration import checked_lens
from stages.formats.images import clean_depth
from stages.formats.tree import members, read, required
from stages.geometry.camera import Camera
from stages.geometry.registration import Lens

MAX_DEPTH_PIXELS = 4 << 20
MAX_METADATA_BYTES = 16 << 20
USUAL_RATE = 30


class Metadata(NamedTuple):
    """The colour camera, the depth's size if it is stated, and the frames a second."""

    lens: Lens
    depth_size: tuple[int, int] | None
    fps: float

    @classmethod
    def parse(cls, text: bytes) -> "Metadata":
        """Raises CaptureError for text that is not such metadata."""
        try:
            given = json.loads(text)
            camera = Camera(*(float(given["K"][index]) for index in (0, 4, 6, 7)))  # By columns.
            lens = Lens(camera, (int(given["w"]), int(given["h"])))
            depth_size = (int(given["dw"]), int(given["dh"])) if "dw" in given else None
            fps = float(given.get("fps", 0))
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
            raise CaptureError("its metadata is not JSON with K, w and h") from error
        return cls(checked_lens("its metadata", lens), depth_size, fps if fps >= 1 else USUAL_RATE)

    def decode_depth(self, data: bytes) -> np.ndarray:
        """Metres. Unless its size is stated, depth has the colour's shape."""
        import imagecodecs

        try:
            expanded = imagecodecs.lzfse_decode(data, out=4 * MAX_DEPTH_PIXELS)
        except (imagecodecs.LzfseError, ValueError) as error:
            raise CaptureError("its depth is not LZFSE data") from error
        count = len(expanded) // 4
        if count >= MAX_DEPTH_PIXELS:
            raise CaptureError(f"its depth passes the limit of {MAX_DEPTH_PIXELS:,} pixels")
        guess = max(round(math.sqrt(count * self.lens.size[0] / self.lens.size[1])), 1)
        width, height = self.depth_size or (guess, count // guess)
        if min(width, height) < 1 or len(expanded) != 4 * width * height:
            raise CaptureError(f"its {len(expanded)} bytes of depth do not fit the image's shape")
        return clean_depth(np.frombuffer(expanded, "<f4").reshape(height, width))


def contents(root: Path, name: str) -> tuple[list[str], Metadata]:
    """The name of each frame's two files, less their endings, and the recording's metadata."""
    files = members(root, name)
    metadata = next((file for file in files if file.endswith("/metadata")), None)
    if metadata is None:
        raise CaptureError("not a Record3D file: it holds no metadata")
    described = Metadata.parse(required(read(root, metadata, length=MAX_METADATA_BYTES)))
    folder = metadata.removesuffix("metadata") + "rgbd/"
    frame = re.compile(re.escape(folder) + r"([0-9]{1,9})\.(?:jpg|depth)")
    numbers = sorted({match[1] for file in files if (match := frame.fullmatch(file))}, key=int)
    if not numbers:
        raise CaptureError("the recording holds no frames")
    return [folder + number for number in numbers], described
