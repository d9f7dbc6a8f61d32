"""IIIT-D RGB-D: `fold1/training/2/RGB/122.jpg`, with 8-bit depth under `Depth`."""

import logging
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from stages.core.hashing import digest
from stages.core.parallel import map_ordered
from stages.datasets.capture import Capture, Format, ReadOptions
from stages.datasets.layout import find, paired
from stages.formats.tree import natural_order, read

log = logging.getLogger(__name__)

FOLDS = range(1, 6)
_PATH = r"(training|testing)/([^/]+)/{}/([^/]+)\.(?:jpe?g|png|bmp)"
_Place = tuple[int, str, str, str]
"""Fold, side, subject and name."""


@dataclass(frozen=True)
class _Images(Format):
    view = "assumed"


def read_iiitd(root: Path, options: ReadOptions) -> list[Capture]:
    """One capture for each distinct pair of images, labelled with its side in every fold.

    The folds repeat the same images, and nothing says that they keep their names.
    """
    found = find(root, {"rgb": _PATH.format("RGB"), "depth": _PATH.format("Depth")}, _place)
    places = sorted(found, key=lambda p: (natural_order(p[2]), p[0], p[1] == "testing", *_name(p)))
    pairs = [paired(found[place]) for place in places]
    contents = _digests(root, pairs, options.workers)
    captures: dict[tuple[str, str, int], Capture] = {}
    repeats: Counter[tuple[int, str, str, str]] = Counter()
    for (fold, side, subject, name), (rgb, depth), content in zip(
        places, pairs, contents, strict=True
    ):
        if side == "testing" and repeats[fold, "training", subject, content]:
            log.warning("%s is also among its fold's training images, so is no probe", rgb or depth)
            continue
        # Equal images on one side of one fold stay apart, so that the fold keeps its size.
        repeats[fold, side, subject, content] += 1
        unseen = Capture(
            f"fold{fold}/{side}/{subject}/{name}",
            subject,
            rgb,
            depth,
            labels={f"fold{number}": "" for number in FOLDS},
            format=_Images(),
        )
        same = (subject, content, repeats[fold, side, subject, content])
        captures.setdefault(same, unseen).labels[f"fold{fold}"] = side
    return list(captures.values())


def _place(match: re.Match[str]) -> _Place:
    """The fold is named by the nearest folder above; a lone fold with no such name is the first."""
    folds = re.findall(r"fold[ _-]?0?([1-5])\b", match.string[: match.start()], re.IGNORECASE)
    return int(folds[-1]) if folds else 1, match[1].lower(), match[2], match[3].lower()


def _name(place: _Place) -> list[str | int]:
    return natural_order(place[3])


def _digests(root: Path, pairs: list[tuple[str, str]], workers: int) -> list[str]:
    def of_chunk(start: int) -> list[str]:
        return [digest(*(read(root, name) for name in pair)) for pair in pairs[start : start + 64]]

    return [d for chunk in map_ordered(of_chunk, range(0, len(pairs), 64), workers) for d in chunk]
