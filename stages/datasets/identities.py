"""Lock3DFace's table of which second-visit recording shows which person."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from stages.errors import RgbdError

SECOND_VISIT = range(601, 774)
MAX_BYTES = 1 << 20
_NUMBER = re.compile(r"\d{1,6}(?:\.\d+)?(?:[eE]\+?0?\d)?")
_RECORDING = re.compile(r"\d{3}")


def read_identities(path: Path) -> dict[int, int]:
    """The first-visit recording number for each second-visit one.

    The table has two columns. They are the two visits' numbers, in either order, or every
    recording's number and a label of its person. The latter may also be a JSON object.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"larger than the limit of {MAX_BYTES >> 20} MB")
        text = path.read_text("utf-8-sig")
        rows = list(_json_rows(text) if text.lstrip().startswith("{") else _text_rows(text))
        visits = _by_label(rows) if _lists_all(rows) else [(max(r), min(r)) for r in rows]
        return _checked(visits)
    except UnicodeDecodeError as error:
        raise RgbdError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    except (ValueError, RecursionError) as error:
        raise RgbdError(f"the table of identities {path}: {error}") from error


def _pair(words: list[str]) -> tuple[int, int] | None:
    """The first two words, if they are whole numbers and any others are remarks."""
    numeric = [bool(_NUMBER.fullmatch(word)) for word in words]
    if numeric[:2] != [True, True] or any(numeric[2:]):
        return None
    first, second = map(float, words[:2])
    return (int(first), int(second)) if first.is_integer() and second.is_integer() else None


def _json_rows(text: str) -> Iterator[tuple[int, int]]:
    for recording, person in json.loads(text).items():
        if not (pair := _pair([recording, str(person)])):
            raise ValueError(f"the entry {recording!r} is not a recording's number and a person's")
        yield pair


def _text_rows(text: str) -> Iterator[tuple[int, int]]:
    """Lines above the first row are a title or header, unless they hold a recording's number."""
    begun = False
    for number, line in enumerate(text.splitlines(), 1):
        words = re.findall(r"[^\s,;|\"']+", line)
        if pair := _pair(words):
            begun = True
            yield pair
        elif words and (begun or any(map(_RECORDING.fullmatch, words))):
            raise ValueError(f"line {number} does not hold two whole numbers")


def _lists_all(rows: list[tuple[int, int]]) -> bool:
    """Whether first visits have rows of their own, so that the second column is a label."""
    return sum(not set(row) & set(SECOND_VISIT) for row in rows) >= len(rows) / 2


def _by_label(rows: list[tuple[int, int]]) -> list[tuple[int, int]]:
    firsts = defaultdict(list)
    for recording, label in rows:
        if recording not in SECOND_VISIT:
            firsts[label].append(recording)
    seconds = [(recording, label) for recording, label in rows if recording in SECOND_VISIT]
    for recording, label in seconds:
        if len(firsts[label]) != 1:
            raise ValueError(f"{recording} shares its label with {len(firsts[label])} first visits")
    return [(recording, firsts[label][0]) for recording, label in seconds]


def _checked(visits: list[tuple[int, int]]) -> dict[int, int]:
    people: dict[int, int] = {}
    returns: dict[int, int] = {}
    for row in visits:
        second, first = row if row[0] in SECOND_VISIT else row[::-1]  # 999 is a first visit.
        if second not in SECOND_VISIT or first in SECOND_VISIT:
            raise ValueError(f"of {first} and {second}, one must be a second visit (601 to 773)")
        if people.setdefault(second, first) != first or returns.setdefault(first, second) != second:
            raise ValueError(f"{second} and {first} are paired, but one has another partner too")
    if not people:
        raise ValueError("it pairs no second visit (601 to 773) with a first")
    return people
