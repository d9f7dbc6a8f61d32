"""`--dataset folder`: a manifest, or a folder per subject with files paired by name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stages.datasets.bag import bag_frames
from stages.datasets.capture import Capture, Format, ReadOptions, evenly
from stages.datasets.manifest import read_manifest
from stages.datasets.pairing import RECORDINGS, pair_files
from stages.datasets.realsense import raw_depth_format
from stages.datasets.record3d import record3d_frames
from stages.errors import CaptureError
from stages.formats.tree import Content, find_beside


def read_folder(root: Path, options: ReadOptions) -> list[Capture]:
    """The captures that `manifest.csv` lists or, without one, that lie in `root/<subject>`."""
    if manifest := find_beside(root, ("manifest.csv",)):
        wrappers = manifest.relative_to(root).parts[:-1]
        listed = read_manifest(manifest, "".join(f"{folder}/" for folder in wrappers))
    else:
        listed = pair_files(root)
    return [capture for one in listed for capture in captures_in(root, one, options.frames)]


def captures_in(root: Path, capture: Capture, frames: int | None = None) -> Iterator[Capture]:
    """The capture with the format that its files' names call for, or a recording's frames."""
    file = capture.depth or capture.rgb
    if file.lower().endswith(RECORDINGS):
        list_frames = bag_frames if file.lower().endswith(".bag") else record3d_frames
        try:
            formats = evenly(list(enumerate(list_frames(root, file))), frames)
        except CaptureError as error:
            formats = [(0, _Unreadable(str(error)))]
        for number, form in formats:
            yield replace(capture, id=f"{capture.id}#{number}", rgb=file, depth=file, format=form)
    elif capture.depth.lower().endswith(".raw"):
        yield replace(capture, format=raw_depth_format(root, capture.depth))
    else:
        yield capture


@dataclass(frozen=True)
class _Unreadable(Format):
    """Keeps a row for a recording that cannot be opened."""

    reason: str

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        return {"rgb": self.reason, "depth": self.reason}
