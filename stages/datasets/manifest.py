"""`manifest.csv`: one row for each capture of a `--dataset folder` set."""

import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import fields, replace
from functools import cache, lru_cache
from pathlib import Path

from stages.core.table import VIDEO
from stages.datasets.capture import ROLES, Capture, Sensor, label
from stages.errors import RgbdError
from stages.formats.calibration import read_calibration
from stages.formats.spreadsheets import decimal, read_rows
from stages.formats.suffixes import READABLE, suffix_of
from stages.geometry.registration import Calibration

log = logging.getLogger(__name__)

MAX_TEXT, MAX_PATH = 200, 1000
MIN_FOCAL = 10
_COLOUR, _INFRARED = ("rgb", "colour", "color"), ("ir", "infrared")
_SENSOR = tuple(item.name for item in fields(Sensor))
_KNOWN = {"subject", "depth", "role", "condition", "landmarks", "calibration"}
_KNOWN |= {*_COLOUR, *_INFRARED, *_SENSOR}


def read_manifest(path: Path, prefix: str = "") -> list[Capture]:
    """The captures listed, with `prefix` before their files' names.

    A row that cannot be understood is an error that names its line.
    """
    captures: list[Capture] = []
    seen: Counter[str] = Counter()
    calibration = cache(lambda name: read_calibration(path.parent / name))
    for line, row in read_rows(path, _is_header, "the columns subject, rgb and depth"):
        try:
            capture = _capture(row, prefix, calibration)
            if captures and bool(capture.subject) != bool(captures[0].subject):
                raise ValueError(f"subject is empty {'above' if capture.subject else 'here'}")
        except ValueError as error:
            raise RgbdError(f"{path}, line {line}: {error}") from error
        seen[capture.id] += 1
        repeat = seen[capture.id]
        captures.append(replace(capture, id=f"{capture.id}#{repeat}") if repeat > 1 else capture)
    _warn_of_unread_columns(path, captures)
    return videos_apart(path, captures)


def _warn_of_unread_columns(path: Path, captures: list[Capture]) -> None:
    """A header such as `depth_file` would otherwise lose every depth image unseen."""
    for name in sorted(captures[0].labels.keys() - {VIDEO, "id"}) if captures else ():
        first = next((one.labels[name] for one in captures if one.labels[name]), "")
        if suffix_of(first) in READABLE:
            log.warning(
                "%s: the files in the column %s are not read, as it is not named rgb, depth or ir",
                path,
                name,
            )


def videos_apart(path: Path, captures: list[Capture]) -> list[Capture]:
    """A video shows one person, so a name that several subjects use gets each one's prefix."""
    owners = {(capture.labels.get(VIDEO), capture.subject) for capture in captures}
    uses = Counter(video for video, _ in owners if video)
    if not (shared := {video for video, count in uses.items() if count > 1}):
        return captures
    log.warning("%s: several subjects have the video %r, and each gets its own", path, min(shared))
    return [
        replace(c, labels=c.labels | {VIDEO: f"{c.subject}/{c.labels[VIDEO]}"})
        if c.labels[VIDEO] in shared
        else c
        for c in captures
    ]


def _is_header(names: list[str]) -> bool:
    return "subject" in names and not {"depth", *_COLOUR, *_INFRARED}.isdisjoint(names)


def labelled(row: dict[str, str], id: str, known: Collection[str] = _KNOWN) -> Capture:
    """A capture with a row's labels and no files. Raises ValueError for a faulty label.

    Each column that is not `known` becomes a further label.
    """
    role = row.get("role", "").lower()
    if "role" in row and role not in ROLES:
        raise ValueError(f"role is {row['role']!r}; it must be one of {', '.join(ROLES)}")
    subject, condition = label(row["subject"]), label(row.get("condition", ""))
    if max(len(subject), len(condition)) > MAX_TEXT or "\0" in subject + condition:
        raise ValueError(f"subject and condition must be text of at most {MAX_TEXT} characters")
    further = {name: label(text[:MAX_TEXT]) for name, text in row.items() if name not in known}
    return Capture(id, subject, "", "", sys.intern(role), condition, labels=further)


def _capture(
    row: dict[str, str], prefix: str, calibration: Callable[[str], Calibration]
) -> Capture:
    rgb, ir = (_path(next((row[n] for n in ns if n in row), "")) for ns in (_COLOUR, _INFRARED))
    depth, rig = _path(row.get("depth", "")), _path(row.get("calibration", ""))
    if not (rgb or depth or ir):
        raise ValueError("it names no file under rgb, depth or ir")
    return replace(
        labelled(row, rgb or depth or ir),
        rgb=_under(prefix, rgb),
        depth=_under(prefix, depth),
        ir=_under(prefix, ir),
        landmarks=_landmarks(row.get("landmarks", "")),
        sensor=_sensor(*(row.get(name, "") for name in _SENSOR)),
        calibration=calibration(rig) if rig else None,
    )


def _path(text: str) -> str:
    if len(text) > MAX_PATH or "\0" in text:
        raise ValueError(f"a path must be text of at most {MAX_PATH} characters")
    return text.replace("\\", "/").removeprefix("./")


def _under(prefix: str, name: str) -> str:
    name = os.fsdecode(name.encode())  # Names on disk are UTF-8 even under an ASCII locale.
    return prefix + name if name and not name.startswith("/") else name


@lru_cache(maxsize=16)
def _sensor(*cells: str) -> Sensor:
    numbers = {name: decimal(name, text) for name, text in zip(_SENSOR, cells, strict=True) if text}
    for name in numbers.keys() & {"fx", "fy"}:
        if numbers[name] < MIN_FOCAL:
            raise ValueError(f"{name} is {numbers[name]:g}; it must be in pixels, such as 615")
    if numbers.get("depth_scale", 1) <= 0:
        raise ValueError("depth_scale must be above 0")
    return Sensor(**numbers)


def _landmarks(text: str) -> tuple[float, ...] | None:
    """Commas part the numbers, unless ten stand apart without them: then they are decimal."""
    words = [word.strip(",") for word in re.findall(r"[^\s;()\[\]]+", text)]
    if len(words) != 10:
        words = re.findall(r"[^\s,;()\[\]]+", text)
    if words and len(words) != 10:
        raise ValueError(f"landmarks holds {len(words)} numbers; it needs ten, x y for five points")
    return tuple(decimal("landmarks", word) for word in words) or None
