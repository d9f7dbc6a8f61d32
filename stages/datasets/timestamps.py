"""Files that are named by the time at which each camera gave them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from stages.core.nearest import nearest
from stages.datasets.file_names import NamedFile

MAX_GAP = 0.1
"""Seconds between the images of one capture, however slow the camera."""
_DATE = re.compile(r"(?<=20\d\d)\D?\d\d\D?\d\d\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d{3,9})(?!\d)")
_EPOCH = re.compile(r"(?<![\d.])([12]\d{9})((?:\d{3}){0,3})(?:\.(\d+))?(?!\d)")
_SECONDS = re.compile(r"(?<![\d.])\d{1,9}\.\d{3,}")


def paired_by_time(files: Sequence[NamedFile]) -> list[NamedFile]:
    """The files, of which those within half a frame of a depth file now have that one's key."""
    series: dict[tuple[str, str], dict[str, dict[float, str]]] = defaultdict(dict)
    for file in files:
        if file.modality and (found := _time_in(file.rest)):
            streams = series[file._replace(rest=found[1]).key]
            streams.setdefault(file.modality, {})[found[0]] = file.rest
    moved: dict[tuple[str, str, str], str] = {}
    for (subject, _), streams in series.items():
        leader = streams.pop("depth", None) or streams.pop("rgb", None)
        for modality, stream in streams.items() if leader else ():
            moved |= {(subject, modality, own): new for own, new in _partners(stream, leader or {})}
    return [f._replace(rest=moved.get((f.subject, f.modality, f.rest), f.rest)) for f in files]


def _partners(one: dict[float, str], other: dict[float, str]) -> list[tuple[str, str]]:
    """The names whose times are each other's nearest."""
    own, theirs = np.sort(list(one)), np.sort(list(other))
    periods = [float(np.median(np.diff(times))) for times in (own, theirs) if len(times) > 1]
    gap = min(max(periods, default=np.inf) / 2, MAX_GAP)
    there, back = nearest(theirs, own, gap), nearest(own, theirs, gap)
    return [(one[own[n]], other[theirs[m]]) for n, m in enumerate(there) if m >= 0 and back[m] == n]


def _time_in(text: str) -> tuple[float, str] | None:
    """Seconds, and the text without them. A frame's number is never taken for a time."""
    if match := _EPOCH.search(text):
        seconds, start = float(f"{match[1]}.{match[2]}{match[3] or ''}"), match.start()
    elif match := _DATE.search(text):
        seconds = 3600 * int(match[1]) + 60 * int(match[2]) + float(f"{match[3]}.{match[4]}")
        start = match.start(1)
    elif match := _SECONDS.search(text):
        seconds, start = float(match[0]), match.start()
    else:
        return None
    return seconds, f"{text[:start]} {text[match.end() :]}"
