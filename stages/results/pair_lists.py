"""A user's list of pairs to verify: reading the file, and scoring the pairs that it names."""

import logging
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stages.core.table import INFRARED, VIDEO_COLUMN, Table
from stages.errors import RgbdError
from stages.formats.escaping import from_cell
from stages.formats.spreadsheets import read_rows
from stages.results.captures import usable
from stages.results.matching import SplitScorer
from stages.scoring.pairs import MAX_PAIRS, pair_matrix
from stages.scoring.score_matrix import FUSED, ScoreMatrix, positions

log = logging.getLogger(__name__)

MAX_BYTES = 2 << 30
_SAME = dict.fromkeys(("1", "1.0", "true", "yes", "y", "same", "genuine"), 1)
_SAME |= dict.fromkeys(("0", "0.0", "-1", "false", "no", "n", "different", "impostor"), 0)
_UNSAID = -1


@dataclass(frozen=True)
class PairList:
    """The rows of a file of pairs.

    Attributes:
        ids: The captures that it names.
        sides: (pairs, 2) positions among `ids`.
        same: 1 or 0 for each pair, or -1 where the subjects are to decide.
    """

    path: Path
    ids: np.ndarray
    sides: np.ndarray
    same: np.ndarray
    folds: np.ndarray
    conditions: np.ndarray
    lines: np.ndarray

    def error(self, pair: int, problem: str) -> RgbdError:
        """An error that names a pair's line."""
        return RgbdError(f"{self.path}, line {self.lines[pair]}: {problem}")


def read_pairs(path: Path) -> PairList:
    """Read the columns `a` and `b`, and any `same`, `fold` and `condition`."""
    ids: dict[str, int] = {}
    records = []
    rows = read_rows(path, {"a", "b"}.issubset, "the columns a and b", MAX_PAIRS, MAX_BYTES)
    for line, row in rows:
        if not (row["a"] and row["b"]):
            raise RgbdError(f"{path}, line {line}: a pair needs the ids of two captures, a and b")
        same = _SAME.get(row["same"].lower()) if row.get("same") else _UNSAID
        if same is None:
            raise RgbdError(f"{path}, line {line}: same is {row['same']!r}; it must be 1 or 0")
        sides = [ids.setdefault(from_cell(row[side]), len(ids)) for side in "ab"]
        records.append((sides, same, row.get("fold", ""), row.get("condition", ""), line))
    if not records:
        raise RgbdError(f"{path} lists no pairs")
    return PairList(path, np.array(list(ids)), *map(np.array, zip(*records, strict=True)))


def score_pairs(
    listed: PairList, table: Table, scorer: SplitScorer, fold: int | None
) -> ScoreMatrix:
    """The listed pairs' scores. `fold` chooses among the checkpoints that made the embeddings."""
    a, b = _rows(listed, table["id"]).T
    scores = scorer.pair_scores(table, a, b, fold)

    # A capture with no subject is resampled as a person of its own.
    people = np.where(table["subject"] == "", table["id"], table["subject"])
    pairs = {"probe": table["id"][a], "reference": table["id"][b]}
    pairs |= {"subject": people[a], "reference_subject": people[b]}
    pairs["same"] = _same(listed, table["subject"][a], table["subject"][b])
    pairs |= {"condition": listed.conditions, "fold": listed.folds}
    matrix = pair_matrix(pairs, scores, _copies(table, a, b))
    parts = [name for name in scores if name != FUSED]
    fusable = [*scorer.fusable, *([INFRARED] if FUSED in scores else [])]
    matrix.facts["fusable"] = [name for name in parts if name in fusable] or parts[:1]
    return matrix


def _rows(listed: PairList, ids: np.ndarray) -> np.ndarray:
    """Each pair's two rows among the captures."""
    found = positions(listed.ids, ids)
    if (found < 0).any():
        found = np.where(found < 0, positions(_plain(listed.ids), _plain(ids)), found)
    rows = found[listed.sides]
    if (absent := rows < 0).any():
        pair = int(absent.any(axis=1).argmax())
        raise listed.error(
            pair,
            f"no capture has the id {str(listed.ids[listed.sides[absent][0]])!r}; ids look like "
            f"{str(ids[0])!r}, and {(found < 0).sum()} of the {len(found)} listed are unknown",
        )
    return rows


def _plain(ids: np.ndarray) -> np.ndarray:
    """Ids are often paths, which Windows and macOS each spell in their own way."""
    paths = (name.replace("\\", "/").removeprefix("./") for name in ids.tolist())
    return np.array([unicodedata.normalize("NFC", path) for path in paths])


def _same(listed: PairList, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    known, said = (one != "") & (other != ""), listed.same != _UNSAID
    if not (known | said).all():
        problem = "the captures have no subject, so the pair needs a value under same"
        raise listed.error(int((known | said).argmin()), problem)
    same = np.where(said, listed.same == 1, one == other)
    if (contrary := known & (same != (one == other))).any():
        log.warning(
            "%s: the column same goes against the subjects in %d of the pairs, first on line %d",
            listed.path,
            contrary.sum(),
            listed.lines[contrary][0],
        )
    return same


def _copies(table: Table, a: np.ndarray, b: np.ndarray) -> int:
    """How many pairs hold the same files, or frames of one video, on both sides."""
    copies = table["digest"][a] == table["digest"][b]
    if (videos := table.get(VIDEO_COLUMN)) is not None:
        copies |= (videos[a] == videos[b]) & (videos[a] != "")
    return int((copies & usable(table)[a]).sum())
