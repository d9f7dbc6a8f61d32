"""The score files of Idiap's bob, by which outside systems are fused and judged."""

import csv
import logging
import math
import re
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stages.core.files import private_folder, replacing
from stages.errors import RgbdError
from stages.formats.escaping import cell, from_cell
from stages.formats.spreadsheets import decimal, read_rows
from stages.scoring.score_matrix import ScoreMatrix, positions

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


def read_scores(path: Path) -> ScoreMatrix:
    """A score file as a matrix. A subject with several templates scores as the best of them."""
    probes: dict[str, tuple[int, str, str]] = {}
    templates: dict[tuple[str, str], int] = {}
    rows, columns, scores = array("q"), array("q"), array("d")
    needs = "probe_template_id, probe_subject_id, bio_ref_subject_id and score"
    for line, row in read_rows(path, _is_header, needs, MAX_PAIRS, MAX_BYTES):
        try:
            name = next(filter(None, map(row.get, _PROBE_IDS)), "")
            subject, enrolled = row.get("probe_subject_id"), row.get("bio_ref_subject_id")
            if not (name and subject and enrolled):
                raise ValueError(f"a row needs {needs}")
            probe = probes.setdefault(name, (len(probes), subject, row.get("probe_condition", "")))
            if probe[1] != subject:
                raise ValueError(f"the probe {name} is {subject} here, and {probe[1]} further up")
            scores.append(_score(row["score"]))
        except ValueError as error:
            raise RgbdError(f"{path}, line {line}: {error}") from error
        rows.append(probe[0])
        template = enrolled, row.get("bio_ref_template_id") or row.get("bio_ref_reference_id", "")
        columns.append(templates.setdefault(template, len(templates)))
    if not scores:
        raise RgbdError(f"{path} holds no scores")
    labels = zip(*((name, *probe[1:]) for name, probe in probes.items()), strict=True)
    table = dict(zip(("id", "subject", "condition"), map(_names, labels), strict=True))
    owners = _names([subject for subject, _ in templates])
    return _matrix(path, table, owners, *map(np.asarray, (rows, columns, scores)))


def write_scores(matrices: Sequence[ScoreMatrix], folder: Path) -> None:
    """Write `folder/<channel>/scores-dev.csv`, below a folder for each of several matrices."""
    for matrix in matrices:
        if math.prod(matrix.shape) > MAX_PAIRS:
            raise RgbdError(f"a score file may have up to {MAX_PAIRS:,} rows")
        fold = "" if matrix.facts["fold"] is None else f"fold{matrix.facts['fold']}"
        inside = (fold, matrix.facts["part"]) if len(matrices) > 1 else ()
        for channel in matrix.names:
            names = [re.sub(r"^\.|[^\w.-]", "_", name) for name in (*inside, channel) if name]
            with replacing(private_folder(folder, *names) / FILE_NAME) as partial:
                _write(matrix, channel, partial)


def _write(matrix: ScoreMatrix, channel: str, path: Path) -> None:
    subjects = [cell(name) for name in matrix.subjects.tolist()]
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for block in matrix.blocks():
            for row, scores in enumerate(matrix.scores(block)[channel], block.start):
                name, own, condition = (
                    cell(str(matrix.probes[label][row])) for label in ("id", "subject", "condition")
                )
                writer.writerows(
                    (name, own, name, subject, subject, score, condition)
                    for n, (subject, score) in enumerate(
                        zip(subjects, scores.tolist(), strict=True)
                    )
                    if matrix.compared is None or matrix.compared[row, n]
                )


def _is_header(names: list[str]) -> bool:
    return set(names) >= _NEEDED and not set(names).isdisjoint(_PROBE_IDS)


def _names(cells: Sequence[str]) -> np.ndarray:
    return np.array([from_cell(text) for text in cells])


def _score(text: str) -> float:
    return math.nan if text.lower() in ("", "nan", "na") else decimal("score", text)


def _matrix(
    path: Path,
    probes: dict[str, np.ndarray],
    owners: np.ndarray,
    rows: np.ndarray,
    templates: np.ndarray,
    scores: np.ndarray,
) -> ScoreMatrix:
    subjects = np.unique(owners)
    shape = len(probes["id"]), len(subjects)
    if math.prod(shape) > MAX_PAIRS:
        raise RgbdError(f"{path}: probes times subjects is over the limit of {MAX_PAIRS:,}")
    pairs = rows * len(owners) + templates
    order = np.argsort(pairs)
    values = np.fmax(scores[order], -np.inf)
    if (clashes := (np.diff(pairs[order]) == 0) & (values[1:] != values[:-1])).any():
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
    facts: dict[str, Any] = {"gallery": len(owners), "fold": None, "part": "", "partial": ""}
    facts |= {"fusable": [CHANNEL], "fusion": None}
    return ScoreMatrix(
        probes, subjects, {CHANNEL: channel_scores}, facts, None if compared.all() else compared
    )
