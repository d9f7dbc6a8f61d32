"""The frames of a folder, however many, in little memory."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from stages.datasets.capture import Capture
from stages.datasets.file_names import naming_folders, read_names
from stages.datasets.folder import captures_in, is_depth_file
from stages.datasets.pairing import pair_names
from stages.formats.tree import find_beside, walk
from stages.frames.depth_camera import DepthCamera, RawFrame

PIECE = 4000
"""The files that are paired at once."""
_OVERLAP = 8
"""The last captures of a piece, whose partners may lie in the next."""


def play_folder(root: Path, camera: DepthCamera, fps: float) -> Iterator[RawFrame]:
    """As `DepthCamera.play`, but of a long stream only the files' names are held."""
    names = [] if find_beside(root, ("manifest.csv",)) else walk(root)
    if len(names) <= PIECE:
        return camera.play(root, fps)
    camera = camera.in_folder(root)
    captures = (one for listed in _in_pieces(root, names) for one in captures_in(root, listed))
    return (camera.take_capture(root, one, number / fps) for number, one in enumerate(captures))


def _in_pieces(root: Path, names: list[str]) -> Iterator[Capture]:
    names.sort(key=_place)
    held: list[str] = []
    for start in range(0, len(names), PIECE):
        piece = [*held, *names[start : start + PIECE]]
        captures = pair_names(piece, partial(is_depth_file, root)).captures
        last = captures[-_OVERLAP:] if start + PIECE < len(names) else []
        held = [name for one in last for name in one.paths.values() if name]
        yield from captures[: len(captures) - len(last)]


def _place(name: str) -> str:
    """Sorts in natural order, and the files of one frame side by side."""
    (file,) = read_names(naming_folders([name]), 0, lambda _: False)
    return re.sub(
        r"[0-9]+", lambda n: f"{chr(len(n[0].lstrip('0')))}{int(n[0])}", "/".join(file.key)
    )
