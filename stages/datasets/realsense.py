"""Headerless 16-bit depth, as the RealSense Viewer and Orbbec's examples save it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stages.datasets.capture import Capture, Format, Pictures, required
from stages.errors import CaptureError
from stages.formats.calibration import checked_lens
from stages.formats.images import check_size
from stages.formats.spreadsheets import decimal
from stages.formats.tree import Content, read
from stages.geometry.camera import Camera
from stages.geometry.registration import Lens

MAX_METADATA_BYTES = 64 << 10
_INTRINSICS = ("fx", "fy", "ppx", "ppy")


def raw_depth_format(root: Path, name: str) -> Format:
    """The format of a `.raw` file, whose size `<name>_metadata.csv` or its own name gives."""
    stem = name.rpartition(".")[0]
    spellings = [stem + end for end in ("_metadata.csv", "_metadata.CSV", "_METADATA.CSV")]
    metadata = next((file for file in spellings if (root / file).exists()), spellings[0])
    size = re.search(r"(?<!\d)(\d{2,4})x(\d{2,4})(?!\d)", stem.rpartition("/")[2])
    return _RawDepth(metadata, (int(size[1]), int(size[2])) if size else None)


@dataclass(frozen=True)
class _RawDepth(Format):
    view = "separate"
    metadata: str
    named_size: tuple[int, int] | None

    def files(self, capture: Capture) -> dict[str, str]:
        return super().files(capture) | {"metadata": self.metadata}

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        metadata = read(root, self.metadata, length=MAX_METADATA_BYTES)
        return Format().fetch(root, capture) | {"metadata": metadata}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        try:
            data = required(contents["depth"])
            if self.named_size and isinstance(contents["metadata"], str):
                (width, height), lens = self.named_size, None
            else:
                lacks = f"its size is unknown without {self.metadata}: "
                (width, height), lens = _described(required(contents["metadata"], lacks))
            if len(data) != 2 * width * height:
                raise CaptureError(f"{len(data)} bytes are not {width}x{height} 16-bit pixels")
        except CaptureError as error:
            return Pictures(contents["rgb"], str(error))
        depth = np.frombuffer(data, "<u2").reshape(height, width)
        return Pictures(contents["rgb"], depth, lens=lens)


def _described(metadata: bytes) -> tuple[tuple[int, int], Lens | None]:
    """The size in the Viewer's `key,value` lines, and the camera if they give it."""
    lines = metadata.decode("utf-8-sig", "replace").lower().splitlines()
    cells = (re.split(r"[,;\t]", line.replace('"', ""), maxsplit=1) for line in lines)
    values = {pair[0].strip(): pair[1].strip(" ,;\t") for pair in cells if len(pair) == 2}
    if values.get("format", "z16") != "z16":
        raise CaptureError(f"its metadata gives the format {values['format']!r}, not Z16")
    try:
        width, height = (int(decimal(k, values[k])) for k in ("resolution x", "resolution y"))
        camera = [decimal(key, values[key]) for key in _INTRINSICS if key in values]
    except KeyError as error:
        raise CaptureError(f"its metadata lacks {error}") from error
    except ValueError as error:
        raise CaptureError(f"in its metadata, {error}") from error
    check_size(width, height)
    if len(camera) < len(_INTRINSICS):
        return (width, height), None
    return (width, height), checked_lens("its metadata", Lens(Camera(*camera), (width, height)))
