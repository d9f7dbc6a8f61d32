"""How a protocol picks rows by their labels."""

import hashlib
import re
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field, RootModel

from stages.core.table import EXTRA_LABELS, Table
from stages.datasets import capture
from stages.errors import RgbdError
from stages.formats.documents import Several

POSE = "quality/pose"
MAX_LABELS = 20
_OWN_LABELS = ("id", "subject", "role", "condition")
_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_NUMBER = re.compile(r"[0-9]{1,9}")
_FRONTAL = ("front", "frontal")
_Label = Annotated[str, AfterValidator(str.lower)]
_Value = Annotated[str, AfterValidator(capture.label)]


class Selector(RootModel):
    """Picks the rows in which every named label has one of its values; with no label, all rows.

    A value is text, or a range of whole numbers such as `5-11`. `{fold}` in a label's name
    stands for the fold's number.
    """

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, defer_build=True)
    root: dict[_Label, Several[_Value]] = Field(max_length=MAX_LABELS)

    def mask(self, table: Table, fold: int | None = None) -> np.ndarray:
        """Which rows are picked."""
        picked = np.ones(len(table["id"]), bool)
        for name, values in self.root.items():
            column = label(table, name.replace("{fold}", str(fold)))
            picked &= np.isin(column, _matching(np.unique(column).tolist(), set(values)))
        return picked

    def unmatched(self, table: Table) -> list[str]:
        """The values that no row has, each with its label's name."""
        absent = []
        for name, values in self.root.items():
            if "{fold}" not in name:
                present = set(label(table, name).tolist())
                strange = sorted(set(values) - present)
                absent += [f"{name}: {v}" for v in strange if not _RANGE.fullmatch(v)]
        return absent


def label(table: Table, name: str) -> np.ndarray:
    """The column of a label, be it one that all datasets have or a dataset's own."""
    column = table.get(name if name in _OWN_LABELS else EXTRA_LABELS + name)
    if column is None:
        extra = [c.removeprefix(EXTRA_LABELS) for c in table if c.startswith(EXTRA_LABELS)]
        raise RgbdError(
            f"the protocol needs the label {name!r}, and these captures have only "
            f"{', '.join([*_OWN_LABELS, *extra])}: is it a protocol of another dataset?"
        )
    return column


def drawn(subjects: np.ndarray, share: float, seed: int) -> list[str]:
    """A share of the subjects, at least one. The draw depends on their names and the seed alone."""

    def lot(name: str) -> bytes:
        return hashlib.sha256(f"{seed}:{name}".encode(errors="surrogateescape")).digest()

    names = sorted(np.unique(subjects).tolist(), key=lot)
    return names[: max(round(share * len(names)), 1)]


def first_of_each(table: Table, rows: np.ndarray) -> np.ndarray:
    """The first of `rows` of each subject."""
    return np.sort(rows[np.unique(table["subject"][rows], return_index=True)[1]])


def most_frontal_first(table: Table, rows: np.ndarray) -> np.ndarray:
    """`rows` by the pose that `align` measured, those whose condition says frontal ahead."""
    pose = table[POSE][rows] if POSE in table else np.zeros(len(rows))
    unlabelled = ~np.isin(np.strings.lower(table["condition"][rows]), _FRONTAL)
    return rows[np.lexsort((np.nan_to_num(pose), unlabelled, np.isnan(pose)))]


def _matching(present: list[str], values: set[str]) -> list[str]:
    ranges = [(int(span[1]), int(span[2])) for v in values if (span := _RANGE.fullmatch(v))]
    return [
        value
        for value in present
        if value in values
        or (_NUMBER.fullmatch(value) and any(low <= int(value) <= high for low, high in ranges))
    ]
