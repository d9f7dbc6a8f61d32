"""`import-embeddings`: another system's vectors become a set of embeddings."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from stages.core.hashing import digest, file_sha256
from stages.core.table import EXTRA_LABELS, MODALITIES, Table
from stages.core.words import counted
from stages.datasets.capture import Capture
from stages.datasets.manifest import MAX_PATH, labelled, videos_apart
from stages.errors import RgbdError, UsageError
from stages.formats.spreadsheets import read_rows
from stages.scoring.score_matrix import FUSED
from stages.settings import Settings
from stages.shards.columns import embedding_column
from stages.shards.file import Facts, Header
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.store import load_or_write

log = logging.getLogger(__name__)

VERSION = 1
VALUES_PER_SHARD = 4_000_000
_LABELS = ("id", "subject", "role", "condition")


def import_embeddings(
    vectors: Path | str,
    manifest: Path | str,
    channel: str = "embedding",
    *,
    settings: Settings | None = None,
) -> ShardSet:
    """Store vectors as `extract` would, so that `evaluate` takes them.

    Args:
        vectors: A `.npy` file with a row for each capture. A row of NaN or zeros is a failure.
        manifest: A CSV file with `id` and `subject`, and any other labels, in the same order.
        channel: The name under which their scores are shown.
    """
    settings = settings or Settings()
    if not re.fullmatch(r"\w[\w.-]{0,63}", channel) or channel == FUSED:
        raise UsageError(
            f"`channel` must be up to 64 letters, digits, dots or hyphens, and not {FUSED}"
        )
    vectors, manifest = (Path(path).expanduser() for path in (vectors, manifest))
    array, captures = _read_vectors(vectors), _read_manifest(manifest)
    if len(array) != len(captures):
        raise RgbdError(
            f"{vectors} has {counted(len(array), 'vector')} of {array.shape[1]} values, and "
            f"{manifest} has {counted(len(captures), 'row')}: each row needs one vector"
        )
    options = {"channels": {channel: vectors.name}}
    step = Step("import-embeddings", VERSION, options, {"vectors": file_sha256(vectors)})
    listing, size, shards = file_sha256(manifest), -(-VALUES_PER_SHARD // array.shape[1]), []
    for start in range(0, len(array), size):
        part = slice(start, start + size)
        header = Header("embeddings", vectors.stem, (step,), digest(listing, start))
        content = partial(_content, captures[part], array[part], channel)
        shards.append(load_or_write(settings.work, header, content))
    if failures := [one for shard in shards for one in shard.header.facts["failures"]]:
        log.warning(
            "%s will count as failed, such as %s", counted(len(failures), "row"), failures[0]
        )
    dataset = {"name": "imported", "root": str(manifest.resolve()), "captures": len(captures)}
    return ShardSet(tuple(shard.path for shard in shards), dataset).save(shards[0].path.parent)


def _read_vectors(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise RgbdError(
            f"{path} is not a whole .npy file of numbers: write it with numpy.save"
        ) from error
    if array.ndim != 2 or array.shape[1] < 2 or array.dtype.kind not in "fiu":
        raise RgbdError(
            f"{path} holds {array.dtype} values of shape {array.shape}, and must hold real "
            "numbers of shape (captures, values)"
        )
    return array


def _read_manifest(path: Path) -> list[Capture]:
    captures, lines = [], dict[str, int]()
    for line, row in read_rows(path, {"id", "subject"}.issubset, "the columns id and subject"):
        try:
            if not 0 < len(row["id"]) <= MAX_PATH or "\0" in row["id"]:
                raise ValueError(f"id must be text of 1 to {MAX_PATH} characters")
            if (first := lines.setdefault(row["id"], line)) != line:
                raise ValueError(f"the id {row['id']!r} is on line {first} too")
            captures.append(labelled(row, row["id"], _LABELS))
        except ValueError as error:
            raise RgbdError(f"{path}, line {line}: {error}") from error
    if not captures:
        raise RgbdError(f"{path} lists no captures")
    return videos_apart(path, captures)


def _content(captures: Sequence[Capture], values: np.ndarray, channel: str) -> tuple[Table, Facts]:
    with np.errstate(over="ignore"):
        vectors = np.array(values, np.float32)
    usable = np.isfinite(vectors).all(axis=1) & (vectors != vectors[:, :1]).any(axis=1)
    vectors[~usable] = np.nan
    table = {name: np.array([getattr(one, name) for one in captures]) for name in _LABELS}
    for name in captures[0].labels:
        table[EXTRA_LABELS + name] = np.array([one.labels[name] for one in captures])
    # With no files to go by, equal vectors are what gives a copied capture away.
    table["digest"] = table["key"] = np.array([digest(row.tobytes()) for row in vectors])
    problem = "the vector is constant or not finite"
    for modality in MODALITIES:
        table[f"{modality}_path"] = np.full(len(vectors), "")
        table[f"{modality}_error"] = np.where(usable, "", problem)
    failures = [f"{name}: {problem}" for name in table["id"][~usable].tolist()]
    facts = Facts(rows=len(vectors), usable={channel: int(usable.sum())}, failures=failures)
    return table | {embedding_column(channel): vectors}, facts
