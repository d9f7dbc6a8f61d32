"""Captures from file names alone: `<subject>/...`, with the images of one capture named alike."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from stages.datasets.capture import Capture, label
from stages.datasets.file_names import (
    RECORDING,
    NamedFile,
    holds_capture,
    naming_folders,
    read_names,
)
from stages.datasets.timestamps import paired_by_time
from stages.errors import RgbdError
from stages.formats import suffixes
from stages.formats.tree import natural_order


class Pairing(NamedTuple):
    """The captures among some files.

    Attributes:
        left_out: The names of all other files, by the reason.
        wrapper: The lone folders that lie around the subjects' own, or ''.
    """

    captures: list[Capture]
    left_out: dict[str, list[str]]
    wrapper: str


def _by_suffix(name: str) -> bool:
    return suffixes.suffix_of(name) in suffixes.MAY_BE_DEPTH


def pair_names(names: Collection[str], is_depth: Callable[[str], bool] = _by_suffix) -> Pairing:
    """The captures whose files' paths are equal but for words such as `rgb` and `depth`.

    No file is opened: `is_depth` is asked of an image whose name does not say what it is. Files
    with no folder to name their subject are unlabelled, if all are such. A file that cannot be
    read still takes an empty place, so that its capture is known to lack it.
    """
    folders = naming_folders(names)
    held = [folders[name] for name in names if holds_capture(name)]
    placed = [own for own in held if own]
    level = 0
    while len({own[level][1] for own in placed}) == 1 and all(len(o) > level + 1 for o in placed):
        level += 1
    left_out: dict[str, list[str]] = defaultdict(list)
    if placed:
        for name in [name for name, own in folders.items() if len(own) <= level]:
            reason = "in no subject's folder" if holds_capture(name) else _why_unread(name)
            left_out[reason].append(name)
            del folders[name]

    files = paired_by_time(read_names(folders, level, is_depth))
    with_images = {file.subject for file in files if file.modality and file.rank >= 0}
    places: dict[tuple[str, str], dict[str, NamedFile]] = defaultdict(dict)
    for file in sorted(files, key=lambda file: -file.rank):
        key = (file.subject, file.name) if file.modality == RECORDING else file.key
        if reason := _why_unused(file, places.get(key), file.subject in with_images):
            left_out[reason].append(file.name)
        else:
            places[key][file.modality] = file
    order = sorted(places, key=lambda key: [natural_order(part) for part in key])
    wrapper = "/".join(name for _, name in placed[0][:level]) if placed else ""
    return Pairing([_capture(key[0], places[key]) for key in order], dict(left_out), wrapper)


def _why_unused(file: NamedFile, place: dict[str, NamedFile] | None, has_others: bool) -> str:
    """Why a file has no part in the captures, or ''. `place` holds the better files of its key."""
    rival = place and place.get(file.modality)
    if file.rank < 0:
        needed = not rival if place else holds_capture(file.name) and not has_others
        return "" if needed and file.modality else _why_unread(file.name)
    if not file.modality:
        return "confidence maps are not used"
    if rival and rival.rank == file.rank > 0:
        raise RgbdError(
            f"{rival.name} and {file.name} both look like the {file.modality} file of one "
            "capture: rename one, or list the pairs in a manifest.csv"
        )
    return "the same image is read from a better file" if rival else ""


def _why_unread(name: str) -> str:
    if (suffix := suffixes.suffix_of(name)) == ".zip":
        return "an archive must be unpacked first"
    kind = f"the format {suffix}" if suffix else "a file with no suffix"
    return suffixes.unsupported(name) or f"{kind} is not read as an image"


def _capture(subject: str, files: dict[str, NamedFile]) -> Capture:
    names = {modality: file.name for modality, file in files.items()}
    rgb, depth = (names.get(modality, names.get(RECORDING, "")) for modality in ("rgb", "depth"))
    ir = names.get("ir", "")
    return Capture(rgb or depth or ir, label(subject), rgb, depth, ir=ir)
