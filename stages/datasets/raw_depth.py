"""Headerless 16-bit depth, as the RealSense Viewer and Orbbec's examples save it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stages.datasets.capture import Capture, Format, Pictures
from stages.errors import CaptureError
from stages.formats.realsense.snapshot import parse_metadata
from stages.formats.tree import Content, read, required

MAX_METADATA_BYTES = 64 << 10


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
                (width, height), lens = parse_metadata(required(contents["metadata"], lacks))
            if len(data) != 2 * width * height:
                raise CaptureError(f"{len(data)} bytes are not {width}x{height} 16-bit pixels")
        except CaptureError as error:
            return replace(super().parse(contents), depth=str(error))
        depth = np.frombuffer(data, "<u2").reshape(height, width)
        return replace(super().parse(contents), depth=depth, lens=lens)
