"""Recordings as captures: one for each frame, all with one `video` label."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from stages.core.table import VIDEO
from stages.datasets.capture import (
    Capture,
    Format,
    Picture,
    Pictures,
    Sensor,
    attempt,
    evenly,
)
from stages.formats import record3d
from stages.formats.realsense import messages, recording
from stages.formats.realsense.recording import Message
from stages.formats.suffixes import RECORDINGS
from stages.formats.tree import NO_FILE, Content, read, size_of
from stages.geometry.registration import Calibration, Lens


def is_recording(name: str) -> bool:
    """Whether a file of this name holds a video."""
    return name.lower().endswith(RECORDINGS)


def frames_of(root: Path, whole: Capture, count: int | None = None) -> Iterator[Capture]:
    """The frames of the recording `whole.depth`, or `count` evenly spaced ones.

    Raises CaptureError, at once, if it cannot be opened.
    """
    file = whole.depth
    video = whole.labels.get(VIDEO) or os.path.normpath(file)
    whole = replace(whole, labels=whole.labels | {VIDEO: video})
    frames = _record3d if file.lower().endswith(".r3d") else _realsense
    return frames(root, whole, count)


def _record3d(root: Path, whole: Capture, count: int | None) -> Iterator[Capture]:
    stems, metadata = record3d.contents(root, whole.depth)
    return (
        replace(
            whole,
            id=f"{whole.id}#{number}",
            time=number / metadata.fps,
            format=_Record3DFrame(stems[number], metadata),
        )
        for number in evenly(range(len(stems)), count)
    )


@dataclass(frozen=True)
class _Record3DFrame(Format):
    view = "shared"
    stem: str
    metadata: record3d.Metadata

    def weight(self, root: Path, capture: Capture) -> int:
        return sum(size_of(root, name) for name in self.files(capture).values())

    def files(self, capture: Capture) -> dict[str, str]:
        return {
            "rgb": capture.rgb and f"{self.stem}.jpg",
            "depth": capture.depth and f"{self.stem}.depth",
        }

    def parse(self, contents: dict[str, Content]) -> Pictures:
        depth = attempt(self.metadata.decode_depth, contents["depth"])
        return Pictures(contents["rgb"], depth, Sensor(depth_scale=1000), self.metadata.lens)


def in_record3d_export(root: Path, capture: Capture) -> Capture:
    """The capture as a frame of an export, if `metadata.json` lies beside its `depth` folder."""
    folder = Path(capture.depth).parent.parent
    metadata = (folder / "metadata.json").as_posix()
    if not (root / metadata).is_file() or not (lens := _exported_lens(root, metadata)):
        return capture
    labels = capture.labels | {VIDEO: capture.labels.get(VIDEO) or folder.as_posix()}
    return replace(capture, labels=labels, format=_ExportedFrame(metadata, lens))


def _exported_lens(root: Path, metadata: str) -> Lens | None:
    status = (root / metadata).stat()
    return _lens_in(root, metadata, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _lens_in(root: Path, metadata: str, *version: int) -> Lens | None:
    text = read(root, metadata, length=record3d.MAX_METADATA_BYTES)
    found = attempt(record3d.Metadata.parse, text)
    return None if isinstance(found, str) else found.lens


@dataclass(frozen=True)
class _ExportedFrame(Format):
    view = "shared"
    metadata: str
    lens: Lens

    def files(self, capture: Capture) -> dict[str, str]:
        return super().files(capture) | {"metadata": self.metadata}

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        return Format().fetch(root, capture)  # The metadata is long, and `lens` has its gist.

    def parse(self, contents: dict[str, Content]) -> Pictures:
        return replace(super().parse(contents), lens=self.lens)


def _realsense(root: Path, whole: Capture, count: int | None) -> Iterator[Capture]:
    found = recording.index(root / whole.depth)
    rgb, depth, ir = (whole.depth * (name in found.streams) for name in whole.paths)
    return (
        replace(
            whole,
            id=f"{whole.id}#{number}",
            rgb=rgb,
            depth=depth,
            ir=ir,
            time=float(found.times[number]),
            format=_RealSenseFrame(
                tuple(found.messages(number)), found.lens, found.rig, found.unit
            ),
        )
        for number in evenly(range(len(found.times)), count)
    )


@dataclass(frozen=True)
class _RealSenseFrame(Format):
    view = "separate"
    parts: tuple[tuple[str, Message], ...]
    lens: Lens
    rig: Calibration | None
    unit: float | None

    def weight(self, root: Path, capture: Capture) -> int:
        return 5 * self.lens.size[0] * self.lens.size[1]

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        parts = dict(self.parts)

        def message(part: str, file: str) -> Content:
            if part not in parts:
                return "the recording has no such image within half a frame of this one"
            return attempt(lambda where: recording.read(root / file, where), parts[part])

        files = self.files(capture)
        return {part: message(part, file) if file else NO_FILE for part, file in files.items()}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        pictures: dict[str, Picture] = {"ir": NO_FILE, **contents}
        unit = self.unit
        for part, where in self.parts:
            found = attempt(
                partial(messages.image, layout=where.layout), contents.get(part, NO_FILE)
            )
            pictures[part], own = (found, None) if isinstance(found, str) else found
            if part == "depth":
                unit = messages.millimetres(where.unit) if where.unit else own or unit
        rgb, depth, ir = (pictures[part] for part in ("rgb", "depth", "ir"))
        return Pictures(rgb, depth, Sensor(depth_scale=unit), self.lens, self.rig, ir=ir)
