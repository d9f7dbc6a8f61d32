"""What a report shows besides scores: the embeddings, crops and checkpoints that led to them."""

import logging
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from stages.core.table import Row, Table, concatenate, rows_of, take
from stages.errors import ShardError
from stages.results.report.mistakes import Mistake
from stages.results.report.sheet import depth_picture
from stages.results.score_sets import Evaluation
from stages.scoring.correlation import unit_vectors
from stages.scoring.score_matrix import positions, spaced
from stages.shards.columns import crop_from_row, embeddings_in
from stages.shards.file import Shard
from stages.shards.lineage import ancestors, companions, originals

log = logging.getLogger(__name__)

_TSNE_SUBJECTS, _TSNE_POINTS, _LEAST_POINTS = 10, 300, 8
_ATTENDED = 16
_SIDE = 128


class Materials:
    """Finds them in the work folder. What has been deleted since is left out of the report.

    Of several fused systems, the first is shown.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self._trials, self._score = evaluation.matrices, evaluation.result.get("score", "cosine")
        found = ancestors(evaluation.scores.shards, "embeddings")
        self._embeddings = [one for one in found if one.path.parent == found[0].path.parent]
        self._checkpoints = companions(found[0]) if found else []
        if not found and evaluation.scores.history[0].stage != "import-scores":
            log.warning(
                "the embeddings are not in the scores' work folder: no figures of the model"
            )

    def some_embeddings(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each channel's unit vectors of a few subjects' probes, and those subjects."""
        probes = self._trials[0].probes
        few = np.isin(probes["subject"], np.unique(probes["subject"])[:_TSNE_SUBJECTS])
        ids = probes["id"][few][spaced(few.sum(), _TSNE_POINTS)]
        if not (rows := _rows(self._embeddings, ids.tolist())):
            return {}, np.empty(0)
        classifiers = self._embeddings[0].header.history[-1].options.get("classes", ())
        channels = {
            name: unit_vectors(vectors, self._score)
            for name, vectors in embeddings_in(rows, self._trials[0].facts["fold"])[0].items()
            if name not in classifiers
        }
        if channels.keys() == {"rgb", "depth"}:
            channels["both, joined"] = unit_vectors(np.hstack([*channels.values()]), "cosine")
        enough = {n: v for n, v in channels.items() if (~np.isnan(v[:, 0])).sum() >= _LEAST_POINTS}
        return enough, rows["subject"]

    def pictures(self, mistakes: Sequence[Mistake]) -> tuple[dict[str, bytes], dict[str, bytes]]:
        """PNG pairs of colour and depth: of each probe by id, and of each subject as enrolled."""
        people = {name for one in mistakes for name in (one.subject, one.mistaken)}
        enrolled: dict[str, str] = {}
        for matrix in reversed(self._trials):
            if matrix.portraits is not None:
                pairs = zip(matrix.subjects.tolist(), matrix.portraits.tolist(), strict=True)
                enrolled |= {name: capture for name, capture in pairs if name in people}
        crops = self._crops()
        if not crops:
            raise ShardError("--faces needs the output of align, which is not in the work folder")
        rows = _rows(crops, {*enrolled.values(), *(one.id for one in mistakes)})
        drawn = {str(row["id"]): _pair(row) for row in rows_of(rows)}
        return drawn, {name: drawn[one] for name, one in enrolled.items() if one in drawn}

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

    def attention(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Some probes' faces and the first checkpoint's attention on them, if it has any."""
        if not self._checkpoints:
            return None
        ids = self._trials[0].probes["id"]
        rows = rows_of(_rows(self._crops(), ids[spaced(len(ids), _ATTENDED)].tolist()))
        if not (crops := [crop_from_row(r) for r in rows if not r["rgb_error"] + r["depth_error"]]):
            return None
        from stages.models.networks.inference import attention_maps

        return attention_maps(self._checkpoints[0], crops)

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
    images = (crop.rgb, None if crop.depth is None else depth_picture(crop.depth))
    for half, image in zip(np.hsplit(pair, 2), images, strict=True):
        if image is not None:
            half[:] = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".png", pair[..., ::-1])[1].tobytes()
