"""`extract`: crops become one embedding per channel."""

from pathlib import Path

import numpy as np

from stages.models.device import choose_onnx_gpu
from stages.models.embedders import load_embedder
from stages.settings import Settings
from stages.shards.columns import crop_from_row, embedding_column
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.runner import map_rows
from stages.shards.stream import Source, Stream
from stages.shards.table import Table, rows_of

VERSION = 1


def extract(
    crops: Source,
    *,
    model: str | Path = "default",
    depth_model: str | Path | None = None,
    settings: Settings | None = None,
) -> Stream:
    """Embed each crop's colour and depth.

    Args:
        crops: The output of `align`.
        model: `default`, `baseline` for descriptors that need no download, or an ONNX file that
            embeds colour.
        depth_model: The same choices for depth alone. It follows `model` if that is a name.
    """
    settings = settings or Settings()
    return map_rows(Extractor(str(model), str(depth_model or ""), settings), crops, settings)


class Extractor:
    """The work of `extract` on rows in memory. A model is opened only if a row needs it."""

    takes, gives = "crops", "embeddings"

    def __init__(self, model: str, depth_model: str, settings: Settings) -> None:
        gpu = choose_onnx_gpu(settings.device)
        depth_model = depth_model or ("baseline" if model == "baseline" else "default")
        self._embedders = {
            "rgb": load_embedder("rgb", model, settings, gpu),
            "depth": load_embedder("depth", depth_model, settings, gpu),
        }

    def step(self, given: Header) -> Step:
        used = (channel for channel in self._embedders if given.facts["usable"][channel])
        weights = {channel: sha for channel in used if (sha := self._embedders[channel].weights())}
        names = {channel: embedder.name for channel, embedder in self._embedders.items()}
        return Step("extract", VERSION, {"channels": names, "precision": "float32"}, weights)

    def compute(self, rows: Table) -> Table:
        crops = [crop_from_row(row) for row in rows_of(rows)]
        table = {}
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
