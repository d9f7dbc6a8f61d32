"""What a file's path says: whose it is, which image of a capture, and which capture."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from stages.formats import suffixes
from stages.formats.suffixes import suffix_of

RECORDING = "recording"
_WORD = re.compile(
    r"(?P<depth>depths?|disparity)|(?P<ir>infrared|(?<![a-z])n?ir(?![a-z]))"
    r"|(?P<rgb>rgb(?![-_]?d(?![a-z]))|colou?rs?)",
    re.IGNORECASE,
)
_LETTER = re.compile(r"(?<=[\W_0-9])[cd]$|(?:^|(?<=/))[cd](?=[^a-z/][^/]*$)")
_FILLER = re.compile(r"(?<![a-z])(?:images?|imgs?|maps?|aligned|to|\d{3,4}x\d{3,4})(?![a-z])")
_PREVIEW = re.compile(r"(?<![a-z])(?:colou?r(?:map|i[sz]ed)|preview)(?![a-z])")
_CONFIDENCE = re.compile(r"(?<![a-z])conf(?:idence)?(?![a-z])")
_PHOTOS = (*suffixes.VIDEOS, *suffixes.OTHER_PHOTOS)


class NamedFile(NamedTuple):
    """A file's place among the captures.

    Attributes:
        modality: `rgb`, `depth`, `ir` or RECORDING; '' for a file that is none of them.
        rest: The path without its subject, suffix, and the words that tell the modality.
        rank: Of two files for one place, the higher is used. Below 0 it cannot be read.
    """

    name: str
    subject: str
    modality: str
    rest: str
    rank: int

    @property
    def key(self) -> tuple[str, str]:
        """What the files of one capture share."""
        return self.subject, _words(self.rest)


def holds_capture(name: str) -> bool:
    """Whether a file's name marks it as part of a capture, in a format that is read or not."""
    suffix = suffix_of(name)
    named = suffix not in suffixes.NOTES and _WORD.search(name.rpartition("/")[2])
    return suffix in suffixes.READABLE or bool(named or suffixes.unsupported(name))


def naming_folders(names: Collection[str]) -> dict[str, list[tuple[int, str]]]:
    """For each path, the places and labels of those folders that could name a subject.

    A folder such as `RGB` names none, and twins such as `annCOLOR` and `annDEPTH` name one.
    """
    paths = {name.rpartition("/")[0] for name in names}
    bare = {f: _WORD.sub("", f).strip("_-. ") for path in paths for f in path.split("/")}
    twins = defaultdict(set)
    for folder, rest in bare.items():
        twins[rest].add(_modality([folder]))
    labels = {f: rest if len(twins[rest] - {""}) > 1 else f for f, rest in bare.items()}
    naming = {
        path: [(at, labels[f]) for at, f in enumerate(path.split("/")) if f and not _is_modality(f)]
        for path in paths
    }
    return {name: naming[name.rpartition("/")[0]] for name in names}


def read_names(
    folders: dict[str, list[tuple[int, str]]], level: int, is_depth: Callable[[str], bool]
) -> list[NamedFile]:
    """The files whose subject is their naming folder at `level`, if they have one.

    `is_depth` is asked of an image whose name does not say what it is.
    """
    files = [_by_words(name, own[: level + 1]) for name, own in folders.items()]
    known = {(file.key, file.modality) for file in files}
    known |= {(twin.key, twin.modality) for file in files if (twin := _by_letter(file))}
    return [_ranked(_settled(file, known, is_depth)) for file in files]


def _by_words(name: str, above: list[tuple[int, str]]) -> NamedFile:
    subject, suffix = above[-1][1] if above else "", suffix_of(name)
    if suffix in suffixes.RECORDINGS:
        return NamedFile(name, subject, RECORDING, name, 1)
    parts = name[: len(name) - len(suffix)].lower().split("/")
    # The word in a twin folder's name counts, though the rest of that name is the subject.
    labels = {at: label.lower() for at, label in above}
    telling = [_PREVIEW.sub(" ", part) for at, part in enumerate(parts) if labels.get(at) != part]
    inside = "/".join(part for at, part in enumerate(parts) if at not in labels)
    preview = bool(_PREVIEW.search(inside))
    modality = _modality(telling) or ("depth" if preview else "")
    rest = _WORD.sub(" ", _PREVIEW.sub(" ", inside))
    return NamedFile(name, subject, modality, rest, 0 if preview or "disparity" in inside else 1)


def _by_letter(file: NamedFile) -> NamedFile | None:
    if file.modality or not (letter := _LETTER.search(file.rest)):
        return None
    modality = "depth" if letter[0] == "d" else "rgb"
    return file._replace(modality=modality, rest=_LETTER.sub(" ", file.rest, 1))


def _settled(
    file: NamedFile, known: set[tuple[tuple[str, str], str]], is_depth: Callable[[str], bool]
) -> NamedFile:
    """A lone `c` or `d` may as well be part of a name, unless that leaves a partner alone."""
    suffix = suffix_of(file.name)
    if _CONFIDENCE.search(file.rest) and file.modality != RECORDING:
        return file._replace(modality="")
    if file.modality:
        return file
    twin = _by_letter(file)
    if twin and (twin.key, "rgb" if twin.modality == "depth" else "depth") in known:
        return twin
    if suffix not in suffixes.READABLE:
        modality = "" if suffix in suffixes.NOTES else "rgb" if suffix in _PHOTOS else "depth"
        return file._replace(modality=modality)
    deep = suffix == ".raw" or (suffix in suffixes.MAY_BE_DEPTH and is_depth(file.name))
    if deep and twin and twin.modality == "depth" and (twin.key, "") in known:
        return twin
    return file._replace(modality="depth" if deep else "rgb")


def _ranked(file: NamedFile) -> NamedFile:
    """Beside a dump of numbers, a depth PNG may be a preview, while a colour PNG is the picture."""
    suffix = suffix_of(file.name)
    if suffix not in suffixes.READABLE:
        return file._replace(rank=-1)
    plainness = 2 if suffix == ".raw" else suffix in (*suffixes.ARRAYS, *suffixes.PHONE_PHOTOS)
    rank = 1 + plainness if file.modality == "depth" else 3 - plainness
    return file._replace(rank=rank if file.rank else 0)


def _modality(parts: Iterable[str]) -> str:
    """That named by the last part to name any. `aligned_depth_to_color` is depth."""
    for part in reversed(list(parts)):
        if named := {match.lastgroup for match in _WORD.finditer(part)}:
            return next(modality for modality in ("depth", "ir", "rgb") if modality in named)
    return ""


def _is_modality(folder: str) -> bool:
    folder = folder.lower()
    streams = (_CONFIDENCE, _PREVIEW, _WORD)
    named = folder in ("image", "images", "img", "imgs") or any(s.search(folder) for s in streams)
    for stream in streams:
        folder = stream.sub(" ", folder)
    return named and not _words(folder)


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", _FILLER.sub(" ", text)).strip()
