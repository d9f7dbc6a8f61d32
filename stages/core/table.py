"""Rows held in memory: a table maps column names to arrays with one row per capture."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Table = dict[str, np.ndarray]
Row = Mapping[str, Any]

MODALITIES = ("rgb", "depth")
INFRARED = "ir"
"""A modality whose columns a shard has only if some of its captures have such a picture."""
LABELS = (
    *("id", "subject", "role", "condition", "digest", "key"),
    *("rgb_path", "depth_path", "ir_path"),
)
EXTRA_LABELS = "labels/"
VIDEO = "video"
VIDEO_COLUMN = EXTRA_LABELS + VIDEO
"""Captures that share a value here are frames of one sample."""
QUALITY = "quality/"
AUGMENTED = "augmented"


def is_label(column: str) -> bool:
    """Whether a column describes the capture, and so passes unchanged through every stage."""
    return column in LABELS or column.startswith(EXTRA_LABELS)


def quality_prefix(channel: str) -> str:
    """The start of the columns that measure a channel's picture: infrared has its own."""
    return f"{QUALITY}{INFRARED}_" if channel == INFRARED else QUALITY


def labels_of(table: Table) -> Table:
    """The label columns alone."""
    return {name: column for name, column in table.items() if is_label(name)}


def length(table: Table) -> int:
    """The number of rows."""
    return len(next(iter(table.values())))


def take(table: Table, rows: np.ndarray | Sequence[int] | slice) -> Table:
    """The rows picked by indices, a mask or a slice."""
    return {name: column[rows] for name, column in table.items()}


def rows_of(table: Table) -> list[Row]:
    """The table as one mapping per row."""
    return [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]


def from_rows(rows: Sequence[Row]) -> Table:
    """Stack rows into a table. `bytes` values make a column whose rows differ in length."""
    table = {}
    for name, first in rows[0].items():
        if isinstance(first, bytes):
            table[name] = np.empty(len(rows), object)
            for index, row in enumerate(rows):
                table[name][index] = np.frombuffer(row[name], np.uint8)
        else:
            table[name] = np.array([row[name] for row in rows])
    return table


def concatenate(tables: Sequence[Table]) -> Table:
    """Join tables. Where one lacks a column, its rows get NaN, zero, or no text or bytes."""
    examples = {name: column for table in tables for name, column in table.items()}

    def part(table: Table, name: str) -> np.ndarray:
        if name in table:
            return table[name]
        like = examples[name]
        blank = np.zeros((length(table), *like.shape[1:]), like.dtype)
        if like.dtype.kind == "O":
            blank.fill(np.empty(0, np.uint8))
        return blank + np.nan if like.dtype.kind == "f" else blank

    return {name: np.concatenate([part(table, name) for table in tables]) for name in examples}
