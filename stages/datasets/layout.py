"""What the readers of the benchmark datasets share."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from stages.errors import CaptureError, RgbdError
from stages.formats.tree import members, walk

log = logging.getLogger(__name__)

Key = TypeVar("Key", bound=Hashable)


def find(
    root: Path, patterns: Mapping[str, str], key: Callable[[re.Match[str]], Key]
) -> dict[Key, dict[str, str]]:
    """The files of each capture by their part, such as `rgb`, under the key that they share.

    A pattern matches the end of a path, the root's own name included, in either case. So it
    does not matter what folders wrap the dataset. If no file matches, ZIP archives are searched.
    """
    files = walk(root)
    if found := _match(root, files, patterns, key):
        return found
    archived = []
    for name in files:
        try:
            archived += members(root, name) if name.lower().endswith(".zip") else []
        except CaptureError as error:
            raise RgbdError(f"{root / name}: {error}") from error
    return _match(root, archived, patterns, key)


def paired(files: Mapping[str, str]) -> tuple[str, str]:
    """A capture's colour and depth files. If one is absent it is '', and that is reported."""
    rgb, depth = files.get("rgb", ""), files.get("depth", "")
    if not (rgb and depth):
        log.warning("%s has no %s partner", rgb or depth, "depth" if rgb else "colour")
    return rgb, depth


def whole_numbers(text: bytes) -> np.ndarray:
    """The integers that white space separates. Unlike `loadtxt`, this frees the interpreter."""
    try:
        numbers = np.fromstring(text.removeprefix(b"\xef\xbb\xbf").strip(), np.int64, sep=" ")
    except ValueError as error:
        raise CaptureError("it holds something other than whole numbers") from error
    if not len(numbers):
        raise CaptureError("the file is empty")
    return numbers


def _match(
    root: Path, files: list[str], patterns: Mapping[str, str], key: Callable[[re.Match[str]], Key]
) -> dict[Key, dict[str, str]]:
    found: dict[Key, dict[str, str]] = defaultdict(dict)
    for part, pattern in patterns.items():
        search = re.compile(f"/{pattern}$", re.IGNORECASE | re.ASCII).search
        for name in files:
            match = search(f"/{root.name}/{name}")
            if match and (other := found[key(match)].setdefault(part, name)) != name:
                raise RgbdError(
                    f"{other} and {name} in {root} are the same capture: keep one copy of the "
                    "dataset there, or name one with `root`"
                )
    return dict(found)
