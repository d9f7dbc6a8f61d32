"""Protocols: which captures train, which are enrolled, and which are probes."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stages.core.hashing import digest
from stages.core.table import AUGMENTED, VIDEO_COLUMN, Table, is_label
from stages.core.words import counted
from stages.errors import RgbdError, UsageError
from stages.protocols.definition import Definition, Part
from stages.protocols.selection import POSE, drawn, first_of_each, most_frontal_first

log = logging.getLogger(__name__)

DEFINITIONS = Path(__file__).with_name("definitions")
_NOUNS = {"train": "training captures", "gallery": "gallery captures"}


@dataclass(frozen=True)
class Split:
    """One test of a protocol, as indices into the rows that it was given.

    Attributes:
        train: Rows that a model may learn from; often the gallery's own.
        gallery: Rows that are enrolled.
        probes: Rows that are tested; never among the other two.
        conditions: For each probe, a label by which metrics are broken down, or ''.
        fold: The fold's number, in a protocol that has folds.
        part: The test's name, in a protocol that reports several and their mean.
        partial: How the data falls short of what the protocol expects, or ''.
    """

    train: np.ndarray
    gallery: np.ndarray
    probes: np.ndarray
    conditions: np.ndarray
    fold: int | None = None
    part: str = ""
    partial: str = ""


class Protocol(Definition):
    """A rule that splits a dataset.

    Attributes:
        name: As given to `--protocol`, or the stem of a user's file.
        digest: Changes whenever the file's content does.
        path: The file that defines it.
    """

    name: str
    digest: str
    path: Path

    def splits(self, labels: Table, fold: int | None = None) -> list[Split]:
        """The tests on rows with the columns that `is_needed` names; only one fold's, if given."""
        if fold is not None and fold not in self.folds:
            folds = f"the folds 1 to {len(self.folds)}" if self.folds else "no folds"
            raise UsageError(f"the protocol {self.name} has {folds}")
        if (labels["subject"] == "").any():
            raise RgbdError(
                "some captures have no subject: put each person's files in a folder of their "
                "own, or list them in a manifest.csv"
            )
        labels = labels | {"role": _roles(labels)}
        wanted: list[int | None] = [fold] if fold or not self.folds else [*self.folds]
        if self.path.parent != DEFINITIONS:
            self._warn_of_unmatched(labels)
        splits = [self._split(labels, part, number) for number in wanted for part in self.parts]
        usable = [split for split in splits if _is_testable(split)]
        if not usable:
            first = splits[0]
            raise RgbdError(
                f"the protocol {self.name} finds {len(first.gallery)} gallery captures and "
                f"{len(first.probes)} probes, and needs some of both"
                + (
                    ". A video is one capture, so each person needs two"
                    if VIDEO_COLUMN in labels
                    else ""
                )
            )
        empty = (split for split in splits if not _is_testable(split))
        lacks = [f"nothing to test in {s.part or f'fold {s.fold}'}" for s in empty]
        return [replace(s, partial="; ".join(filter(None, [s.partial, *lacks]))) for s in usable]

    def _split(self, labels: Table, part: Part, fold: int | None) -> Split:
        real = labels["role"] != AUGMENTED
        tested, note = self._tested(labels, real)
        videos = _videos(labels)
        candidates = real & tested & (self.gallery.mask(labels, fold) if self.gallery else True)
        gallery = self._enrolled(labels, candidates)
        train = real & (self.train.mask(labels, fold) if self.train else bool(self.test_subjects))
        if self.test_subjects:
            train &= ~tested
        elif not train.any():
            train = gallery
        probes = real & tested & (part.probes.mask(labels, fold) if part.probes else True)
        taken = gallery | train
        if part.probes and self.enrol == "all" and (both := probes & taken).any():
            raise RgbdError(
                f"the protocol {self.name} makes probes of {both.sum()} gallery or training "
                f"captures, such as {labels['id'][both][0]}"
            )
        seen = np.isin(videos, videos[taken])  # A frame's neighbours are all but copies.
        if part.probes and self.enrol == "all" and (lost := probes & seen).any():
            log.warning(
                "%s, such as %s, are not probes, as their video is also enrolled or trained on",
                counted(int(lost.sum()), "frame"),
                labels["id"][lost][0],
            )
        probes &= ~seen
        masks = {"captures": real, "train": train, "gallery": gallery, "probes": probes}
        counts = {name: len(np.unique(videos[mask])) for name, mask in masks.items()}
        counts["subjects"] = len(np.unique(labels["subject"][real]))
        notes = [
            f"{counts[name]} {_NOUNS.get(name, name)} instead of {expected}"
            for name, expected in part.expect.items()
            if counts[name] != expected
        ]
        return Split(
            train=np.flatnonzero(train),
            gallery=np.flatnonzero(gallery),
            probes=np.flatnonzero(probes),
            conditions=labels["condition"][probes],
            fold=fold,
            part=part.name,
            partial="; ".join(filter(None, [", ".join(notes), note])),
        )

    def _tested(self, labels: Table, real: np.ndarray) -> tuple[np.ndarray, str]:
        """The rows of the test subjects, and how their choice departs from the protocol."""
        rule, subjects = self.test_subjects, labels["subject"]
        if rule is None:
            return real, ""
        named = subjects[real & rule.having.mask(labels)] if rule.having else subjects[:0]
        if len(named) or rule.share is None:
            return np.isin(subjects, named), ""
        note = "the test subjects are drawn by lot, as no capture marks them" if rule.having else ""
        return np.isin(subjects, drawn(subjects[real], rule.share, rule.seed)), note

    def _enrolled(self, labels: Table, candidates: np.ndarray) -> np.ndarray:
        if self.enrol == "all":
            return candidates
        rows = np.flatnonzero(candidates)
        if self.enrol == "frontal":
            rows = most_frontal_first(labels, rows)
        return candidates & _with_its_video(labels, first_of_each(labels, rows))

    def _warn_of_unmatched(self, labels: Table) -> None:
        """A mistyped value would otherwise shrink the test unseen."""
        for selector in filter(None, [self.train, self.gallery, *(p.probes for p in self.parts)]):
            for value in selector.unmatched(labels):
                log.warning("%s asks for `%s`, which no capture has", self.path, value)


def is_needed(column: str) -> bool:
    """Whether `Protocol.splits` reads this column."""
    return is_label(column) or column == POSE


def protocol_names() -> list[str]:
    """The names of the protocols that come with the package."""
    return sorted(path.stem for path in DEFINITIONS.glob("*.yaml"))


def load_protocol(name: str | Path) -> Protocol:
    """The protocol of this name, or the one in this YAML file."""
    names = protocol_names()
    path = DEFINITIONS / f"{name}.yaml" if name in names else Path(name).expanduser()
    if not path.is_file():
        raise UsageError(
            f"there is no protocol or file {str(name)!r}; the protocols are: {', '.join(names)}"
        )
    try:
        definition = Definition.read(path)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    content = digest(path.read_bytes())
    return Protocol.model_construct(**dict(definition), name=path.stem, digest=content, path=path)


def _is_testable(split: Split) -> bool:
    return bool(len(split.gallery) and len(split.probes))


def _roles(labels: Table) -> np.ndarray:
    """The rows' roles. Where the dataset gives none, each subject's first is its gallery."""
    role = labels["role"]
    real = np.flatnonzero(role != AUGMENTED)
    if (role[real] != "").any():
        return role
    role = np.where(role == AUGMENTED, AUGMENTED, "probe")
    role[_with_its_video(labels, first_of_each(labels, real)) & (role != AUGMENTED)] = "gallery"
    return role


def _with_its_video(labels: Table, rows: np.ndarray) -> np.ndarray:
    """A mask of the rows, and of all other frames of their videos."""
    videos = _videos(labels)
    return np.isin(videos, videos[rows])


def _videos(labels: Table) -> np.ndarray:
    """A number for each row, which the frames of one video share."""
    names = labels.get(VIDEO_COLUMN)
    own = np.arange(len(labels["id"]))
    if names is None:
        return own
    return np.where(names == "", own, len(own) + np.unique(names, return_inverse=True)[1])
