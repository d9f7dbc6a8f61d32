"""`--dataset folder`: a manifest, or a folder per subject with files paired by name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stages.datasets.capture import VIDEO, Capture, Format, ReadOptions
from stages.datasets.manifest import read_manifest
from stages.datasets.pairing import pair_files
from stages.datasets.raw_depth import raw_depth_format
from stages.datasets.recordings import frames_of, is_recording
from stages.errors import CaptureError
from stages.formats.tree import NO_FILE, Content, find_beside


def read_folder(root: Path, options: ReadOptions) -> list[Capture]:
    """The captures that `manifest.csv` lists or, without one, that lie in `root/<subject>`."""
    if manifest := find_beside(root, ("manifest.csv",)):
        wrappers = manifest.relative_to(root).parts[:-1]
        listed = read_manifest(manifest, "".join(f"{folder}/" for folder in wrappers))
    else:
        listed = pair_files(root)
    captures = [capture for one in listed for capture in captures_in(root, one, options.frames)]
    if not any(VIDEO in capture.labels for capture in captures):
        return captures
    return [c if VIDEO in c.labels else replace(c, labels=c.labels | {VIDEO: ""}) for c in captures]


def captures_in(root: Path, capture: Capture, frames: int | None = None) -> Iterator[Capture]:
    """The capture with the format that its files' names call for, or a recording's frames."""
    if is_recording(file := capture.depth or capture.rgb or capture.ir):
        whole = replace(capture, rgb=file, depth=file, ir="")
        try:
            yield from frames_of(root, whole, frames)
        except CaptureError as error:
            yield replace(whole, id=f"{capture.id}#0", format=_Unreadable(str(error)))
    elif capture.depth.lower().endswith(".raw"):
        yield replace(capture, format=raw_depth_format(root, capture.depth))
    else:
        yield capture


@dataclass(frozen=True)
class _Unreadable(Format):
    """Keeps a row for a recording that cannot be opened."""

    reason: str

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        files = self.files(capture)
        return {part: self.reason if name else NO_FILE for part, name in files.items()}
