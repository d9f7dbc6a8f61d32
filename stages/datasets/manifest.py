"""A `manifest.csv`, as a person or a spreadsheet saves it."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

from stages.datasets.capture import ROLES, Capture, Sensor
from stages.errors import RgbdError

_SEPARATORS = ",;\t|"


def read_manifest(path: Path) -> list[Capture]:
    """The captures listed. A row that cannot be understood is an error that names its line."""
    captures = []
    seen: Counter[str] = Counter()
    for line, row in _rows(path):
        try:
            capture = _capture(row)
        except ValueError as error:
            raise RgbdError(f"{path}, line {line}: {error}") from error
        seen[capture.id] += 1
        repeat = seen[capture.id]
        captures.append(replace(capture, id=f"{capture.id}#{repeat}") if repeat > 1 else capture)
    return captures


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each non-empty row below the header, with its line number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise RgbdError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            names = ([cell.strip().lower() for cell in cells] for cells in reader)
            header = next((n for n in names if "subject" in n and {"rgb", "depth"} & set(n)), None)
            for cells in reader:
                values = [cell.strip() for cell in cells]
                if header and any(values[len(header) :]):
                    raise csv.Error("there are more values than the header has columns")
                if header and any(values):
                    yield reader.line_num, dict(zip(header, values, strict=False))
        except csv.Error as error:
            raise RgbdError(f"{path}, line {reader.line_num}: {error}") from error
        if header:
            return
    raise RgbdError(f"{path} has no header row with the columns subject, rgb and depth")


def _capture(row: dict[str, str]) -> Capture:
    rgb, depth = (_path(row.get(name, "")) for name in ("rgb", "depth"))
    first = rgb or depth
    if not first:
        raise ValueError("both rgb and depth are empty")
    if not row.get("subject"):
        raise ValueError("subject is empty")
    role = row.get("role", "").lower()
    if "role" in row and role not in ROLES:
        raise ValueError(f"role is {row['role']!r}; it must be one of {', '.join(ROLES)}")
    numbers = {f.name: _number(f.name, row[f.name]) for f in fields(Sensor) if row.get(f.name)}
    for name in numbers.keys() - {"cx", "cy"}:
        if numbers[name] <= 0:
            raise ValueError(f"{name} must be above 0")
    return Capture(
        id=first.as_posix(),
        subject=row["subject"],
        rgb=rgb,
        depth=depth,
        role=role,
        condition=row.get("condition", ""),
        landmarks=_landmarks(row.get("landmarks", "")),
        sensor=Sensor(**numbers),
    )


def _path(text: str) -> Path | None:
    return Path(text.replace("\\", "/")) if text else None


def _number(name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{name} holds {text!r}, which is not a number such as 365.5")
    return value


def _landmarks(text: str) -> tuple[float, ...] | None:
    words = re.findall(r"[^\s,;()\[\]]+", text)
    if words and len(words) != 10:
        raise ValueError(f"landmarks holds {len(words)} numbers; it needs ten, x y for five points")
    return tuple(_number("landmarks", word) for word in words) or None
