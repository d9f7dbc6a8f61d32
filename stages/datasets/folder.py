"""`--dataset folder`: a manifest, or a folder per subject with files paired by name."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from stages.datasets.capture import Capture
from stages.datasets.manifest import read_manifest
from stages.errors import RgbdError

log = logging.getLogger(__name__)

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}
_DEPTH_WORD = re.compile(r"(?<![a-z])(depth|d)(?![a-z])")
_MODALITY_WORD = re.compile(r"(?<![a-z])(depth|d|rgb|colou?r|c)(?![a-z])")


def read_folder(root: Path) -> list[Capture]:
    """The captures that `root/manifest.csv` lists or, without one, that lie in `root/<subject>`."""
    for file in root.iterdir():
        if file.name.lower() == "manifest.csv":
            return read_manifest(file)
    subjects = [path for path in root.iterdir() if path.is_dir() and not path.name.startswith(".")]
    subjects.sort(key=lambda path: natural_order(path.name))
    return [capture for subject in subjects for capture in _read_subject(subject, root)]


def natural_order(name: str) -> list[str | int]:
    """A sort key under which `2` comes before `10`."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]


def _read_subject(folder: Path, root: Path) -> list[Capture]:
    """Pair the files whose paths are equal but for a word such as `rgb` or `depth`."""
    pairs: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in sorted(folder.rglob("*")):
        inside = file.relative_to(folder)
        if file.suffix.lower() not in IMAGE_SUFFIXES or any(p[0] == "." for p in inside.parts):
            continue
        name = inside.with_suffix("").as_posix().lower()
        modality = "depth" if _DEPTH_WORD.search(name) else "rgb"
        pair = pairs[re.sub(r"[\W_]+", " ", _MODALITY_WORD.sub("", name)).strip()]
        if modality in pair:
            raise RgbdError(
                f"{root / pair[modality]} and {file} both look like the {modality} file of one "
                "capture: rename one, or list the pairs in a manifest.csv"
            )
        pair[modality] = file.relative_to(root)
    captures = []
    for name in sorted(pairs, key=natural_order):
        rgb, depth = pairs[name].get("rgb"), pairs[name].get("depth")
        first = pairs[name]["rgb" if rgb else "depth"]
        if not (rgb and depth):
            log.warning("%s has no %s partner", first, "depth" if rgb else "colour")
        captures.append(Capture(first.as_posix(), folder.name, rgb, depth))
    return captures
