"""What a report shows besides scores: the embeddings, crops and checkpoints that led to them."""

import logging
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from stages.core.table import Row, Table, concatenate, rows_of, take
from stages.errors import ShardError, UsageError
from stages.results.report.sheet import depth_picture
from stages.results.score_sets import Evaluation
from stages.scoring.correlation import unit_vectors
from stages.scoring.score_matrix import positions, spaced
from stages.shards.columns import crop_from_row, embeddings_in
from stages.shards.file import Shard
from stages.shards.lineage import ancestors, companions, originals

if TYPE_CHECKING:
    from stages.models.networks.inference import AttentionMaps

log = logging.getLogger(__name__)

_TSNE_SUBJECTS, _TSNE_POINTS, _LEAST_POINTS = 10, 300, 8
_ATTENDED = 16
_SIDE = 128


class Materials:
    """Finds them in the work folder. What has been deleted since is left out of the report.

    Of several fused systems, the first is shown.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self._matrices, self._score = evaluation.matrices, evaluation.result.get("score", "cosine")
        found = ancestors(evaluation.scores.shards, "embeddings")
        self._embeddings = [one for one in found if one.path.parent == found[0].path.parent]
        self._checkpoints = companions(found[0]) if found else []
        if not found and evaluation.scores.history[0].stage != "import-scores":
            log.warning(
                "the embeddings are not in the scores' work folder: no figures of the model"
            )

    def some_embeddings(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each channel's unit vectors of a few subjects' probes, and those subjects."""
        if not (rows := _rows(self._embeddings, self._some_probes(_TSNE_POINTS, _TSNE_SUBJECTS))):
            return {}, np.empty(0)
        classifiers = self._embeddings[0].header.history[-1].options.get("classes", ())
        channels = {
            name: unit_vectors(vectors, self._score)
            for name, vectors in embeddings_in(rows, self._matrices[0].facts["fold"])[0].items()
            if name not in classifiers
        }
        if channels.keys() == {"rgb", "depth"}:
            channels["both, joined"] = unit_vectors(np.hstack([*channels.values()]), "cosine")
        enough = {n: v for n, v in channels.items() if (~np.isnan(v[:, 0])).sum() >= _LEAST_POINTS}
        return enough, rows["subject"]

    def portraits(self) -> dict[str, str]:
        """The id of one gallery capture of each subject."""
        return {
            name: capture
            for matrix in reversed(self._matrices)
            if matrix.portraits is not None
            for name, capture in zip(
                matrix.subjects.tolist(), matrix.portraits.tolist(), strict=True
            )
        }

    def pictures(self, ids: Collection[str]) -> dict[str, bytes]:
        """A PNG of each capture's colour beside its depth."""
        if not self._crops:
            raise ShardError("`faces` needs the output of align, which is not in the work folder")
        return {str(row["id"]): _pair(row) for row in rows_of(_rows(self._crops, ids))}

    def training_curves(self) -> dict[str, list[dict[str, float]]]:
        """Each checkpoint's figures by epoch."""
        if not self._checkpoints:
            return {}
        from stages.models.networks.checkpoint import Checkpoint

        return {
            "training" if one.fold is None else f"fold {one.fold}": one.curve
            for one in map(Checkpoint.open, self._checkpoints)
            if one.curve
        }

    def attention(self, chosen: Sequence[str]) -> "tuple[AttentionMaps, list[str]] | None":
        """The first checkpoint's attention, if it has any, on these captures or on some probes.

        Returns the maps, and the id of each one's capture.
        """
        maps, ids = None, list(chosen) or self._some_probes(_ATTENDED)
        rows = rows_of(_rows(self._crops, ids)) if self._checkpoints else []
        usable = {str(row["id"]): row for row in rows if not row["rgb_error"] + row["depth_error"]}
        if rows and (found := [name for name in ids if name in usable]):
            from stages.models.networks.inference import attention_maps

            maps = attention_maps(self._checkpoints[0], [crop_from_row(usable[n]) for n in found])
        if self._checkpoints and (absent := [name for name in chosen if name not in usable]):
            raise UsageError(f"`attend`: no capture with colour and depth has the id {absent[0]!r}")
        if chosen and maps is None:
            raise UsageError("`attend` needs the scores of a checkpoint with spatial attention")
        return None if maps is None else (maps, found)

    def _some_probes(self, most: int, subjects: int | None = None) -> list[str]:
        """The ids of distinct probes spread over the first test, or over its first subjects."""
        probes = self._matrices[0].probes
        few = np.isin(probes["subject"], np.unique(probes["subject"])[:subjects])
        ids = np.unique(probes.get("probe", probes["id"])[few])
        return ids[spaced(len(ids), most)].tolist()

    @cached_property
    def _crops(self) -> list[Shard]:
        return ancestors(self._embeddings, "crops") if self._embeddings else []


def _rows(shards: Sequence[Shard], ids: Collection[str]) -> Table:
    """The rows with these ids."""
    tables, wanted = [], list(ids)
    for shard in shards:
        if (positions(shard.read(lambda name: name == "id")["id"], wanted) >= 0).any():
            rows = originals(shard.read())
            tables.append(take(rows, positions(rows["id"], wanted) >= 0))
    return concatenate(tables)


def _pair(row: Row) -> bytes:
    crop = crop_from_row(row)
    pair = np.zeros((_SIDE, 2 * _SIDE, 3), np.uint8)
    images = (
        crop.ir if crop.rgb is None else crop.rgb,
        None if crop.depth is None else depth_picture(crop.depth),
    )
    for half, image in zip(np.hsplit(pair, 2), images, strict=True):
        if image is not None:
            half[:] = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".png", pair[..., ::-1])[1].tobytes()
