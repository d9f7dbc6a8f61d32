"""The `_metadata.csv` that the RealSense Viewer saves beside a snapshot's raw depth."""

import re

from stages.errors import CaptureError
from stages.formats.calibration import checked_lens
from stages.formats.limits import check_size
from stages.formats.spreadsheets import decimal
from stages.geometry.camera import Camera
from stages.geometry.registration import Lens

_INTRINSICS = ("fx", "fy", "ppx", "ppy")


def parse_metadata(metadata: bytes) -> tuple[tuple[int, int], Lens | None]:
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
