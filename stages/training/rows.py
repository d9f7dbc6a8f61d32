"""Which rows a network learns from, and which it is validated on."""

import logging
from dataclasses import dataclass

import numpy as np

from stages.core.hashing import digest
from stages.core.table import Table
from stages.core.words import counted
from stages.errors import RgbdError
from stages.protocols.splits import Protocol, is_needed
from stages.shards.file import Shard
from stages.shards.sets import ShardSet
from stages.training.augmentation import SOURCE

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fold:
    """One fold of a protocol, as indices into a set's rows.

    Attributes:
        number: None in a protocol without folds.
        train: The rows that may be learnt from.
        closed: Whether everyone enrolled also has training rows, so a classifier can name them.
    """

    number: int | None
    train: np.ndarray
    closed: bool


@dataclass(frozen=True)
class Selection:
    """A fold's training rows, sorted by use.

    Attributes:
        captures: Original rows to learn from.
        copies: Their copies from `augment`; empty unless each of them has some.
        validation: Original rows held out. Their copies are in neither of the other two.
        subjects: The classes, in order.
    """

    captures: np.ndarray
    copies: np.ndarray
    validation: np.ndarray
    subjects: np.ndarray


def is_augmented(shard: Shard) -> bool:
    """Whether a shard of crops holds copies. Copies and originals never share one."""
    return shard.header.history[-1].stage == "augment"


def read_labels(crops: ShardSet) -> Table:
    """Every row's labels, and why each modality is unusable."""
    return crops.read(lambda column: is_needed(column) or column.endswith("_error"))


def folds_of(labels: Table, protocol: Protocol, fold: int | None) -> list[Fold]:
    """The protocol's folds, or just one. Tests that share a fold share its training rows."""
    role = labels["role"]
    if protocol.name == "manifest" and fold is None and "probe" not in role:
        # Nothing is to be tested, as in pre-training, which the protocol itself would refuse.
        for name in ("train", "gallery"):
            if name in role:
                return [Fold(None, np.flatnonzero(role == name), closed=name == "gallery")]
    splits = protocol.splits(labels, fold)
    folds = []
    for number in dict.fromkeys(split.fold for split in splits):
        tests = [split for split in splits if split.fold == number]
        train = np.unique(np.concatenate([split.train for split in tests]))
        if not len(train):
            raise RgbdError(
                f"the protocol {protocol.name} has no training rows: train on another dataset, "
                "and give that checkpoint to extract as its `model`"
            )
        enrolled = labels["subject"][np.concatenate([split.gallery for split in tests])]
        folds.append(Fold(number, train, bool(np.isin(enrolled, labels["subject"][train]).all())))
    return folds


def select(
    labels: Table, fold: Fold, modalities: tuple[str, ...], validation: float, seed: int
) -> Selection:
    """Split a fold's usable rows, holding out the share `validation` of each subject's."""
    usable = np.all([labels[f"{modality}_error"] == "" for modality in modalities], axis=0)
    rows = fold.train[usable[fold.train]]
    needed = " and ".join(modalities)
    subjects = np.unique(labels["subject"][rows])
    if len(subjects) < 2:
        raise RgbdError(
            f"training needs two or more subjects with usable {needed}, and finds {len(subjects)}"
        )
    if len(rows) < len(fold.train):
        lost = counted(len(fold.train) - len(rows), "training capture")
        log.warning("leaving out %s without usable %s", lost, needed)
    held = np.isin(labels["digest"][rows], _held_out(labels, rows, validation, seed))
    captures, copies = rows[~held], rows[:0]
    if SOURCE in labels:
        copies = np.flatnonzero(np.isin(labels[SOURCE], labels["id"][captures]))
        if not np.isin(labels["id"][captures], labels[SOURCE][copies]).all():
            log.warning("augment ran for another protocol or fold, so its rows are not used")
            copies = rows[:0]
    return Selection(captures, copies, rows[held], subjects)


def _held_out(labels: Table, rows: np.ndarray, share: float, seed: int) -> list[str]:
    """The digests to validate on. The share is rounded down, so a small subject gives none."""
    contents: dict[str, set[str]] = {}
    for subject, content in zip(labels["subject"][rows], labels["digest"][rows], strict=True):
        contents.setdefault(subject, set()).add(content)
    held = []
    for own in contents.values():
        held += sorted(own, key=lambda content: digest(seed, content))[: int(share * len(own))]
    return held


def rows_by_shard(crops: ShardSet, rows: np.ndarray) -> list[tuple[Shard, np.ndarray]]:
    """Ascending indices into a set, as indices into each shard that holds any of them."""
    starts = np.cumsum([0, *(shard.header.facts["rows"] for shard in crops.shards)])
    parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [
        (shard, part - start)
        for shard, part, start in zip(crops.shards, parts, starts[:-1], strict=True)
        if len(part)
    ]
