"""Captures from file names alone: `<subject>/...`, with colour and depth named alike."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from stages.datasets.capture import Capture, attempt, label
from stages.datasets.layout import paired
from stages.datasets.recordings import RECORDINGS
from stages.errors import RgbdError
from stages.formats.images import probe
from stages.formats.tree import natural_order, read, walk

log = logging.getLogger(__name__)

_MAY_BE_DEPTH = (".png", ".tif", ".tiff", ".pgm", ".npy")
_SUFFIXES = (*_MAY_BE_DEPTH, ".jpg", ".jpeg", ".bmp", ".ppm", ".webp", ".raw", *RECORDINGS)
_WORD = re.compile(r"depths?|rgb(?![-_]?d(?![a-z]))|colou?rs?|infrared|(?<![a-z])ir(?![a-z])")
_LETTER = re.compile(r"(?<=[\W_0-9])[cd]$|^[cd](?=[\W_0-9])")
_FILLER = re.compile(r"(?<![a-z])(?:images?|imgs?|maps?|aligned|to)(?![a-z])")
_OTHER_STREAM = re.compile(r"(?<![a-z])(?:conf|confidence|colou?rmap)(?![a-z])")


def pair_files(root: Path) -> list[Capture]:
    """The captures whose files' paths are equal but for words such as `rgb` and `depth`.

    Files with no folder to name their subject are unlabelled, if all are such.
    """
    files = [name for name in walk(root) if name.lower().endswith(_SUFFIXES)]
    places = {name: _naming_folders(name) for name in files}
    if any(places.values()):
        _leave_out(places, [n for n in places if not places[n]], "lie in no subject's folder")
    wrappers = 0
    while len({folders[wrappers] for folders in places.values() if folders}) == 1 and all(
        len(folders) > wrappers + 1 for folders in places.values()
    ):
        wrappers += 1
    if wrappers:
        inner = root.joinpath(*next(iter(places.values()))[:wrappers])
        log.info("taking the folders in %s as the subjects", inner)

    pairs: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    others = []
    stems = {name.rpartition(".")[0].lower() for name in places}
    for name, folders in places.items():
        subject = folders[wrappers] if folders else ""
        parts = name.rpartition(".")[0].split("/")
        for folder in folders[: wrappers + 1]:
            parts.remove(folder)
        inside = "/".join(parts).lower()
        if _OTHER_STREAM.search(inside):
            others.append(name)
        else:
            modality, key = _classify(root, name, inside, stems)
            _add(root, pairs[subject, key], modality, name)
    _leave_out(places, others, "are neither colour nor depth by their names")
    order = sorted(pairs, key=lambda pair: [natural_order(part) for part in pair])
    return [_capture(pair[0], pairs[pair]) for pair in order if pairs[pair]]


def _naming_folders(name: str) -> list[str]:
    """The folders on a file's path, but for those such as `RGB` that only name a modality."""
    return [folder for folder in name.split("/")[:-1] if not _is_modality(folder.lower())]


def _is_modality(folder: str) -> bool:
    named = _WORD.search(folder) or folder in ("image", "images", "img", "imgs")
    return bool(named) and not _key(_WORD.sub(" ", folder))


def _leave_out(places: dict[str, list[str]], names: list[str], reason: str) -> None:
    if names:
        log.warning("%d files, such as %s, %s, and are left out", len(names), names[0], reason)
    for name in names:
        del places[name]


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", " ", _FILLER.sub(" ", text)).strip()


def _classify(root: Path, name: str, inside: str, stems: set[str]) -> tuple[str, str]:
    """A file's modality, and what is left of its path without the words that tell it."""
    if name.lower().endswith(RECORDINGS):
        return "recording", name
    parts = inside.split("/")
    if named := [words for part in parts if (words := _WORD.findall(part))]:
        first = {word[0] for word in named[-1]}
        return "depth" if "d" in first else "ir" if "i" in first else "rgb", _key(
            _WORD.sub(" ", inside)
        )
    # A lone letter may as well be part of a name, unless a twin has the other one.
    twin = _LETTER.sub(lambda letter: "c" if letter[0] == "d" else "d", parts[-1], 1)
    folder = name.lower()[: name.rfind("/") + 1]
    if (letter := _LETTER.search(parts[-1])) and folder + twin in stems:
        key = _key("/".join([*parts[:-1], _LETTER.sub(" ", parts[-1], 1)]))
        return "depth" if letter[0] == "d" else "rgb", key
    info = attempt(probe, read(root, name)) if name.lower().endswith(_MAY_BE_DEPTH) else ""
    deep = _is_raw(name) or (not isinstance(info, str) and info.kind in ("word", "float"))
    return "depth" if deep else "rgb", _key(inside)


def _add(root: Path, pair: dict[str, str], modality: str, name: str) -> None:
    """Beside a raw dump, a depth PNG is only a preview, while a colour PNG is the whole picture."""
    other = pair.setdefault(modality, name)
    if _is_raw(name) != _is_raw(other):
        pair[modality] = name if _is_raw(name) == (modality == "depth") else other
    elif other != name:
        raise RgbdError(
            f"{root / other} and {root / name} both look like the {modality} file of one "
            "capture: rename one, or list the pairs in a manifest.csv"
        )


def _is_raw(name: str) -> bool:
    return name.lower().endswith(".raw")


def _capture(subject: str, files: dict[str, str]) -> Capture:
    ir = files.get("ir", "")
    if "recording" in files:
        rgb = depth = files["recording"]
    else:
        rgb, depth = (
            (files.get("rgb", ""), files["depth"]) if ir and "depth" in files else paired(files)
        )
    return Capture(rgb or depth or ir, label(subject), rgb, depth, ir=ir)
