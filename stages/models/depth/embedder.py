"""The learned depth embedder: a face's height map, then a small network."""

from collections.abc import Sequence

import numpy as np

from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.geometry.crop import HEIGHT_MAP_SHAPE, Crop
from stages.models.depth.chart import load_template
from stages.models.depth.height_map import height_map_of
from stages.models.depth.weights import EMBEDDER, TEMPLATE, weights_file
from stages.models.runtime.sessions import Session

BATCH = 16


class DepthEmbedder:
    """Embeds metric or unitless depth. It is too small to gain from a GPU."""

    name, precision = "relief-1", "float32"

    def __init__(self) -> None:
        self._network = Lazy(lambda: Session(weights_file(EMBEDDER)))
        self._weights = Lazy(lambda: file_sha256(weights_file(EMBEDDER)))

    def weights(self) -> str:
        return self._weights()

    def __call__(self, crops: Sequence[Crop]) -> np.ndarray:
        """One row per crop, of NaN where there is too little depth to fit a face to."""
        images = relief_images(crops)
        batches = (images[start : start + BATCH] for start in range(0, len(images), BATCH))
        vectors = np.concatenate(
            [self._network()(batch.astype(np.float32))[0] for batch in batches]
        )
        vectors[~images.any(axis=(1, 2, 3))] = np.nan
        return vectors


def relief_images(crops: Sequence[Crop]) -> np.ndarray:
    """The network's input, int8 height maps (n, 2, 64, 80); all 0 where there is too little depth.

    A crop that comes from `align` has its own, and is not fitted again.
    """
    images = [_fitted(crop) if crop.height_map is None else crop.height_map for crop in crops]
    return np.array(images, np.int8).reshape(-1, *HEIGHT_MAP_SHAPE)


def _fitted(crop: Crop) -> np.ndarray:
    found = height_map_of(crop, load_template(weights_file(TEMPLATE)))
    return found.image if found else np.zeros(HEIGHT_MAP_SHAPE, np.int8)
