"""The work of `extract` with one ready embedder for each modality."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from stages.core.parallel import Lazy
from stages.core.table import INFRARED, Table, rows_of
from stages.extraction import DEPTH_TEMPLATE, VERSION
from stages.extraction.checkpoints import tuned_depth
from stages.extraction.exposures import exposures_of, picture_columns
from stages.geometry.crop import Crop
from stages.geometry.exposure import restored
from stages.models.depth.embedder import DepthEmbedder
from stages.models.depth.weights import template_sha256
from stages.models.embedders.registry import load_embedder
from stages.models.runtime.device import choose_onnx_gpu
from stages.settings import NO_PACK, Settings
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
        self._template = Lazy(template_sha256)
        self._idle = {"rgb"} if settings.pack == NO_PACK and model == "default" else set()

    def step(self, given: Header) -> Step:
        usable = given.facts["usable"]
        needed = {"rgb": usable["rgb"] or usable.get(INFRARED), "depth": usable["depth"]}
        used = (name for name in self._embedders if needed[name] and name not in self._idle)
        weights = {channel: sha for channel in used if (sha := self._embedders[channel].weights())}
        names = {channel: embedder.name for channel, embedder in self._embedders.items()}
        precisions = [embedder.precision for embedder in self._embedders.values()]
        if self._tuned:
            tuned = self._tuned.step(given)
            names["depth"], weights["depth"] = "embedder", tuned.weights["checkpoint"]
            precisions.append(tuned.options["precision"])
        if "depth" in weights and names["depth"] in (DepthEmbedder.name, "embedder"):
            weights[DEPTH_TEMPLATE] = self._template()
        precision = next((one for one in precisions if one != "float32"), "float32")
        options: dict[str, Any] = {"channels": names, "precision": precision}
        if self._idle:
            options["idle"] = sorted(self._idle)
        return Step("extract", VERSION, options, weights)

    def compute(self, rows: Table) -> Table:
        crops = [crop_from_row(row) for row in rows_of(rows)]
        table = self._tuned.compute(rows) if self._tuned else {}
        if "depth" in self._embedders:
            table |= self._embed("depth", crops, rows["depth_error"])
        table |= self._embed_pictures("rgb", crops, rows["rgb_error"])
        if (errors := rows.get(f"{INFRARED}_error")) is not None:
            grey = [replace(crop, rgb=crop.ir) for crop in crops]
            table |= self._embed_pictures(INFRARED, grey, errors)
        return table

    def _embed_pictures(self, channel: str, crops: list[Crop], errors: np.ndarray) -> Table:
        """Colour or infrared, restored where it is dark, and its exposure before that."""
        if "rgb" in self._idle:
            return {f"{channel}_error": errors}
        exposures = exposures_of(crops)
        table = self._embed(channel, list(map(restored, crops, exposures)), errors)
        return table | picture_columns(crops, exposures, channel)

    def _embed(self, channel: str, crops: list[Crop], errors: np.ndarray) -> Table:
        modality = "depth" if channel == "depth" else "rgb"
        usable = np.array([getattr(crop, modality) is not None for crop in crops]) & (errors == "")
        if not usable.any():
            return {f"{channel}_error": errors}
        vectors = self._embedders[modality](list(compress(crops, usable)))
        column = np.full((len(crops), vectors.shape[1]), np.nan, np.float32)
        column[usable] = vectors
        blank = usable & ~(np.isfinite(column).all(1) & (np.ptp(column, 1) > 0))
        errors = np.where(blank, "the embedding is constant or not finite", errors)
        return {embedding_column(channel): column, f"{channel}_error": errors}
