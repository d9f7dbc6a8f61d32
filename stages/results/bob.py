"""The score files of Idiap's bob, by which outside systems are fused and judged."""

import csv
import logging
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stages.core.files import private_folder
from stages.core.outputs import Output, OutputKind, starts_with
from stages.core.table import Table
from stages.datasets.capture import label
from stages.errors import RgbdError
from stages.formats.escaping import cell, from_cell
from stages.formats.spreadsheets import decimal, read_rows
from stages.scoring import pairs
from stages.scoring.metrics import Roc
from stages.scoring.score_matrix import MatrixFacts, ScoreMatrix, positions, spaced

log = logging.getLogger(__name__)

CHANNEL = "score"
FILE_NAME = "scores-dev.csv"
MAX_PAIRS, MAX_BYTES = 100_000_000, 16 << 30
COLUMNS = (
    "probe_template_id",
    "probe_subject_id",
    "probe_key",
    "bio_ref_template_id",
    "bio_ref_subject_id",
    "score",
    "probe_condition",
)
_PROBE_IDS = ("probe_template_id", "probe_reference_id", "probe_key")
_NEEDED = {"probe_subject_id", "bio_ref_subject_id", "score"}
_OWN_FILE = OutputKind("a score file", starts_with(",".join(COLUMNS).encode()), private=True)
_INVERTED_EER, _SAMPLE = 0.6, 1_000_000


@dataclass(frozen=True)
class _Listed:
    """The rows of a score file.

    Attributes:
        probes: The `id`, `subject` and `condition` of each distinct probe.
        templates: The `id` and `subject` of each distinct template.
        rows: Each score's `probe` and `template`, as positions, and the `score` itself.
        folds: Each score's fold, if the file has that column.
    """

    probes: Table
    templates: Table
    rows: Table
    folds: np.ndarray | None

    @property
    def is_gallery_test(self) -> bool:
        """Whether every probe meets the whole gallery, but for a few gaps.

        Taking a subject's best template changes the pairs, so that needs stronger evidence.
        """
        probes, templates = (
            one["subject"] + "\n" + one["id"] for one in (self.probes, self.templates)
        )
        share = len(self.rows["score"]) / (len(probes) * len(templates))
        if self.folds is not None:
            return False
        if len(np.unique(self.templates["subject"])) == len(templates):
            return share > 0.5
        return share > 0.9 and (positions(probes, templates) >= 0).mean() < 0.5

    def same(self, rows: np.ndarray | slice) -> np.ndarray:
        """Whether some rows are genuine pairs."""
        subjects = np.unique(self.templates["subject"])
        own, other = (positions(one["subject"], subjects) for one in (self.probes, self.templates))
        return own[self.rows["probe"][rows]] == other[self.rows["template"][rows]]


def read_scores(path: Path) -> ScoreMatrix:
    """A score file as probes against a gallery, or else as the list of pairs that it is."""
    listed = _read(path)
    some = spaced(len(listed.rows["score"]), _SAMPLE)
    some = some[~np.isnan(listed.rows["score"][some])]
    scores, same = listed.rows["score"][some], listed.same(some)
    if (roc := Roc(scores[~same], scores[same])) and roc.eer() > _INVERTED_EER:
        log.warning(
            "%s: the scores look inverted, as genuine pairs score lower than impostors. Higher "
            "must mean more alike: if they are distances, where lower is better, negate them",
            path,
        )
    return _gallery_matrix(path, listed) if listed.is_gallery_test else _pair_list(path, listed)


def write_scores(matrices: Sequence[ScoreMatrix], folder: Path, overwrite: bool = False) -> None:
    """Write `folder/<channel>/scores-dev.csv`, below a folder for each of several matrices."""
    files = []
    for matrix in matrices:
        if math.prod(matrix.shape) > MAX_PAIRS:
            raise RgbdError(f"a score file may have up to {MAX_PAIRS:,} rows")
        fold = "" if matrix.facts["fold"] is None else f"fold{matrix.facts['fold']}"
        inside = (fold, matrix.facts["part"]) if len(matrices) > 1 else ()
        for channel in matrix.names:
            names = [re.sub(r"^\.|[^\w.-]", "_", name) for name in (*inside, channel) if name]
            path = private_folder(folder, *names) / FILE_NAME
            files.append((Output(path, _OWN_FILE, overwrite=overwrite), matrix, channel))
    for out, matrix, channel in files:
        with (
            out.writing() as partial,
            partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
        ):
            lines = _pair_lines if matrix.is_pair_list else _gallery_lines
            csv.writer(file, lineterminator="\n").writerows(lines(matrix, channel))


def _gallery_lines(matrix: ScoreMatrix, channel: str) -> Iterator[Sequence[object]]:
    yield COLUMNS
    subjects = [cell(name) for name in matrix.subjects.tolist()]
    for block in matrix.blocks():
        for row, scores in enumerate(matrix.scores(block)[channel], block.start):
            name, own, condition = (
                cell(str(matrix.probes[column][row])) for column in ("id", "subject", "condition")
            )
            for n, (subject, score) in enumerate(zip(subjects, scores.tolist(), strict=True)):
                if matrix.compared is None or matrix.compared[row, n]:
                    yield name, own, name, subject, subject, score, condition


def _pair_lines(matrix: ScoreMatrix, channel: str) -> Iterator[Sequence[object]]:
    """The format knows a genuine pair by its subjects alone, so they are made to say so."""
    yield (*COLUMNS, "fold")
    table = matrix.probes
    own, other = table["subject"], table["reference_subject"]
    other = np.where(table["same"], own, np.where(own == other, other + " (another)", other))
    columns = table["probe"], own, table["reference"], other, table["condition"], table["fold"]
    for score, *labels in zip(matrix.scores()[channel][:, 0].tolist(), *columns, strict=True):
        probe, subject, reference, enrolled, condition, fold = map(cell, labels)
        yield probe, subject, probe, reference, enrolled, score, condition, fold


def _read(path: Path) -> _Listed:
    probes: dict[str, tuple[int, str, str]] = {}
    templates: dict[tuple[str, str], int] = {}
    rows, columns, scores, folds = array("q"), array("q"), array("d"), []
    needs = "probe_template_id, probe_subject_id, bio_ref_subject_id and score"
    for line, row in read_rows(path, _is_header, needs, MAX_PAIRS, MAX_BYTES):
        try:
            name = next(filter(None, map(row.get, _PROBE_IDS)), "")
            subject, enrolled = label(row["probe_subject_id"]), label(row["bio_ref_subject_id"])
            if not (name and subject and enrolled):
                raise ValueError(f"a row needs {needs}")
            condition = label(row.get("probe_condition", ""))
            probe = probes.setdefault(name, (len(probes), subject, condition))
            if probe[1] != subject:
                raise ValueError(f"the probe {name} is {subject} here, and {probe[1]} further up")
            scores.append(_score(row["score"]))
        except ValueError as error:
            raise RgbdError(f"{path}, line {line}: {error}") from error
        rows.append(probe[0])
        template = row.get("bio_ref_template_id") or row.get("bio_ref_reference_id") or enrolled
        columns.append(templates.setdefault((template, enrolled), len(templates)))
        if "fold" in row:
            folds.append(row["fold"])
    if not scores:
        raise RgbdError(f"{path} holds no scores")
    labels = zip(*((name, *probe[1:]) for name, probe in probes.items()), strict=True)
    return _Listed(
        dict(zip(("id", "subject", "condition"), map(_names, labels), strict=True)),
        dict(zip(("id", "subject"), map(_names, zip(*templates, strict=True)), strict=True)),
        {"probe": np.asarray(rows), "template": np.asarray(columns), "score": np.asarray(scores)},
        _names(folds) if folds else None,
    )


def _is_header(names: list[str]) -> bool:
    return set(names) >= _NEEDED and not set(names).isdisjoint(_PROBE_IDS)


def _names(cells: Sequence[str]) -> np.ndarray:
    return np.array([from_cell(text) for text in cells])


def _score(text: str) -> float:
    return math.nan if text.lower() in ("", "nan", "na") else decimal("score", text)


def _pair_list(path: Path, listed: _Listed) -> ScoreMatrix:
    rows, templates, scores = listed.rows.values()
    if len(scores) > pairs.MAX_PAIRS:
        raise RgbdError(f"{path} is a list of pairs, and has over {pairs.MAX_PAIRS:,} of them")
    table = {"probe": listed.probes["id"][rows], "reference": listed.templates["id"][templates]}
    table |= {name: listed.probes[name][rows] for name in ("subject", "condition")}
    table["reference_subject"] = listed.templates["subject"][templates]
    table["same"] = listed.same(slice(None))
    table["fold"] = np.full(len(rows), "") if listed.folds is None else listed.folds
    return pairs.pair_matrix(table, {CHANNEL: scores})


def _gallery_matrix(path: Path, listed: _Listed) -> ScoreMatrix:
    """A subject with several templates scores as the best of them."""
    probes, owners = listed.probes, listed.templates["subject"]
    rows, templates, scores = listed.rows.values()
    subjects = np.unique(owners)
    shape = len(probes["id"]), len(subjects)
    numbers = rows * len(owners) + templates
    order = np.argsort(numbers)
    values = np.fmax(scores[order], -np.inf)
    if (clashes := (np.diff(numbers[order]) == 0) & (values[1:] != values[:-1])).any():
        first = order[clashes.argmax()]
        raise RgbdError(
            f"{path} has different scores for the probe {probes['id'][rows[first]]} and the same "
            f"template of {owners[templates[first]]}: give each template its own id"
        )
    if len(owners) > len(subjects):
        log.warning("%s: a subject with several templates scores as the best of them", path)
    cells = rows, positions(owners, subjects)[templates]
    channel_scores, compared = np.full(shape, np.nan), np.zeros(shape, bool)
    np.fmax.at(channel_scores, cells, scores)
    compared[cells] = True
    facts = MatrixFacts(gallery=len(owners), fold=None, part="", partial="", fusable=[CHANNEL])
    return ScoreMatrix(
        probes, subjects, {CHANNEL: channel_scores}, facts, None if compared.all() else compared
    )
