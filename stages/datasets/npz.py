"""`.npz` files, whose arrays are read as the members of a ZIP archive that they are."""

from dataclasses import replace
from pathlib import Path

from stages.datasets.capture import Capture, Unreadable
from stages.errors import CaptureError
from stages.formats.suffixes import suffix_of
from stages.formats.tree import members

_NAMES = {
    "rgb": ("rgb", "color", "colour", "image", "img", "rgb_image", "color_image"),
    "depth": ("depth", "depth_image", "depth_map", "depthmap", "xyz", "points"),
    "ir": ("ir", "infrared"),
}


def with_arrays(root: Path, capture: Capture) -> Capture:
    """The capture with an array in place of each `.npz` file: the only one, or the one so named.

    An image that the capture lacks is also taken from there, if an array has its name.
    """
    paths, reasons = capture.paths, {}
    for modality, file in capture.paths.items():
        if suffix_of(file) != ".npz":
            continue
        try:
            arrays = {Path(name).stem.lower(): name for name in members(root, file)}
        except CaptureError as error:
            reasons[modality] = str(error)
            continue
        named = {m: arrays[n] for m, names in _NAMES.items() for n in names[::-1] if n in arrays}
        paths |= {other: name for other, name in named.items() if not paths[other]}
        if modality in named or (len(arrays) == 1 and not named):
            paths[modality] = named.get(modality, min(arrays.values()))
        else:
            found = ", ".join(list(arrays)[:8]) or "none"
            reasons[modality] = f"name its array {modality!r}: the arrays in it are {found}"
    form = Unreadable(tuple(reasons.items())) if reasons else capture.format
    return replace(capture, rgb=paths["rgb"], depth=paths["depth"], ir=paths["ir"], format=form)
