"""`--dataset folder`: a manifest, or a folder per subject with files paired by name."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from stages.core.table import VIDEO
from stages.core.words import counted
from stages.datasets.capture import Capture, ReadOptions, Unreadable, attempt
from stages.datasets.manifest import read_manifest
from stages.datasets.npz import with_arrays
from stages.datasets.pairing import pair_names
from stages.datasets.raw_depth import raw_depth_format
from stages.datasets.recordings import frames_of, in_record3d_export, is_recording
from stages.errors import CaptureError
from stages.formats import calibration
from stages.formats.images import decodable, probe
from stages.formats.suffixes import suffix_of
from stages.formats.tree import find_beside, read, walk

log = logging.getLogger(__name__)

MAX_NAMED = 20
"""Of the files of one kind. Beyond it, one in each further folder is named, and all are counted."""


def read_folder(root: Path, options: ReadOptions) -> list[Capture]:
    """The captures that `manifest.csv` lists or, without one, that lie in `root/<subject>`."""
    pairing = None
    if manifest := find_beside(root, ("manifest.csv",)):
        wrappers = manifest.relative_to(root).parts[:-1]
        listed = read_manifest(manifest, "".join(f"{folder}/" for folder in wrappers))
    else:
        pairing = pair_names(walk(root), partial(is_depth_file, root))
        listed = pairing.captures
    captures = [capture for one in listed for capture in captures_in(root, one, options.frames)]
    if pairing:
        if pairing.wrapper:
            log.info("taking the folders in %s as the subjects", root / pairing.wrapper)
        _report_left_out(pairing.left_out, captures)
        _report_lone(captures)
    if not any(VIDEO in capture.labels for capture in captures):
        return captures
    return [c if VIDEO in c.labels else replace(c, labels=c.labels | {VIDEO: ""}) for c in captures]


def is_depth_file(root: Path, name: str) -> bool:
    """Whether an image is depth by its header: one channel of more than 8 bits, or points."""
    if suffix_of(name) in (".npz", ".exr", ".pfm"):
        return True
    info = attempt(probe, decodable(read(root, name)))
    return suffix_of(name) == ".npy" if isinstance(info, str) else info.kind in ("word", "float")


def captures_in(root: Path, capture: Capture, frames: int | None = None) -> Iterator[Capture]:
    """The capture with the format that its files' names call for, or a recording's frames."""
    if is_recording(file := capture.depth or capture.rgb or capture.ir):
        whole = replace(capture, rgb=file, depth=file, ir="")
        try:
            yield from frames_of(root, whole, frames)
        except CaptureError as error:
            reasons = (("rgb", str(error)), ("depth", str(error)))
            yield replace(whole, id=f"{capture.id}#0", format=Unreadable(reasons))
    elif ".npz" in map(suffix_of, capture.paths.values()):
        yield with_arrays(root, capture)
    elif suffix_of(capture.depth) == ".raw":
        yield replace(capture, format=raw_depth_format(root, capture.depth))
    elif suffix_of(capture.depth) == ".exr":
        yield in_record3d_export(root, capture)
    else:
        yield capture


def _report_left_out(left_out: dict[str, list[str]], captures: list[Capture]) -> None:
    used = {name for capture in captures for name in capture.format.files(capture).values()}
    for reason, names in left_out.items():
        unused = [name for name in names if name not in used and not _is_calibration(name)]
        if unused:
            named = _to_name(unused)
            more = f", and {len(unused) - len(named)} more beside them" * (named != unused)
            count = counted(len(unused), "file")
            log.warning("left out %s (%s): %s%s", count, reason, ", ".join(named), more)


def _to_name(names: list[str]) -> list[str]:
    firsts = {name.rpartition("/")[0]: name for name in reversed(names)}
    return [n for at, n in enumerate(names) if at < MAX_NAMED or firsts[n.rpartition("/")[0]] == n]


def _is_calibration(name: str) -> bool:
    return name.lower() in calibration.NAMES


def _report_lone(captures: list[Capture]) -> None:
    """A recording's frames are spared: it holds what its owner chose to record."""
    stills = [capture for capture in captures if capture.time is None]
    no_depth = [capture.rgb or capture.ir for capture in stills if not capture.depth]
    no_colour = [capture.depth for capture in stills if not (capture.rgb or capture.ir)]
    for lacking, names in (("depth", no_depth), ("colour", no_colour)):
        for name in (named := _to_name(names)):
            log.warning("%s has no %s partner", name, lacking)
        if named != names:
            log.warning("%d files in all have no %s partner", len(names), lacking)
