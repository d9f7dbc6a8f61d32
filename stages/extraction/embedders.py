"""The work of `extract` with one ready embedder for each modality."""

import numpy as np

from stages.core.table import Table, rows_of
from stages.extraction import VERSION
from stages.extraction.checkpoints import tuned_depth
from stages.models.embedders.registry import load_embedder
from stages.models.runtime.device import choose_onnx_gpu
from stages.settings import Settings
from stages.shards.columns import crop_from_row, embedding_column
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.sets import CHECKPOINT_SUFFIX


class EmbedderExtractor:
    """The work of `extract` on rows in memory. A model is opened only if a row needs it."""

    takes, gives = "crops", "embeddings"

    def __init__(self, model: str, depth_model: str, settings: Settings) -> None:
        gpu = choose_onnx_gpu(settings.device)
        depth_model = depth_model or ("baseline" if model == "baseline" else "default")
        self._embedders = {"rgb": load_embedder("rgb", model, settings, gpu)}
        self._tuned = None
        if depth_model.endswith(CHECKPOINT_SUFFIX):
            self._tuned = tuned_depth(depth_model, settings)
        else:
            self._embedders["depth"] = load_embedder("depth", depth_model, settings, gpu)

    def step(self, given: Header) -> Step:
        used = (channel for channel in self._embedders if given.facts["usable"][channel])
        weights = {channel: sha for channel in used if (sha := self._embedders[channel].weights())}
        names = {channel: embedder.name for channel, embedder in self._embedders.items()}
        precisions = [embedder.precision for embedder in self._embedders.values()]
        if self._tuned:
            tuned = self._tuned.step(given)
            names["depth"], weights["depth"] = "embedder", tuned.weights["checkpoint"]
            precisions.append(tuned.options["precision"])
        precision = next((one for one in precisions if one != "float32"), "float32")
        return Step("extract", VERSION, {"channels": names, "precision": precision}, weights)

    def compute(self, rows: Table) -> Table:
        crops = [crop_from_row(row) for row in rows_of(rows)]
        table = self._tuned.compute(rows) if self._tuned else {}
        for channel, embed in self._embedders.items():
            errors = rows[f"{channel}_error"]
            usable = np.flatnonzero(errors == "")
            if len(usable):
                vectors = embed([crops[index] for index in usable])
                column = np.full((len(crops), vectors.shape[1]), np.nan, np.float32)
                column[usable] = vectors
                table[embedding_column(channel)] = column
                blank = (errors == "") & ~(np.isfinite(column).all(1) & (np.ptp(column, 1) > 0))
                errors = np.where(blank, "the embedding is constant or not finite", errors)
            table[f"{channel}_error"] = errors
        return table
