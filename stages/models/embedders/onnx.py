"""An ONNX embedder fed the way ArcFace models are: the pack's own, or a user's."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.geometry import warp
from stages.geometry.crop import Crop
from stages.geometry.truncation import stretch
from stages.models.embedders.inputs import InputFormat, Scaling
from stages.models.pack import PUBLISHED
from stages.models.runtime.sessions import OnnxModel, load_network
from stages.models.runtime.signature import read_signature
from stages.settings import Settings

log = logging.getLogger(__name__)


class OnnxEmbedder:
    """Embeds one modality, aligned to ArcFace's template. Depth is shown as a grey image.

    The template spans the input's height, so a narrower input sees its middle columns.
    """

    def __init__(
        self,
        locate: Callable[[], Path],
        modality: str,
        gpu: int | None,
        settings: Settings,
        name: str,
        precision: str = "float32",
    ) -> None:
        self.name, self.precision = name, precision
        self._file, self._modality = Lazy(locate), modality
        self._gpu, self._settings = gpu, settings
        self._weights = Lazy(lambda: file_sha256(self._file()))
        self._signature = Lazy(lambda: read_signature(self._file()))
        self._format = Lazy(lambda: InputFormat.of(self._signature(), self._file()))
        self._network = Lazy(self._load)

    @classmethod
    def users(cls, file: Path, modality: str, gpu: int | None, settings: Settings) -> Self:
        """The embedder in a user's file. Its name holds any scaling that the settings change."""
        embedder = cls(lambda: file, modality, gpu, settings, "onnx")
        own, asked = embedder._format(), Scaling.asked(settings)
        wanted = own.scaled(asked)
        if wanted != own:
            embedder.name, embedder._format = f"onnx {wanted.scaling}", Lazy(lambda: wanted)
        if own.assumed and not (asked.mean and asked.std):
            log.warning(
                "%s does not say how it takes pixels, so %s is assumed. If that is wrong, give "
                "`pixel_mean`, `pixel_std` or `channel_order`: for pixels from 0 to 1, "
                "`pixel_mean=0` `pixel_std=255`",
                file.name,
                wanted.scaling,
            )
        return embedder

    def weights(self) -> str:
        return self._weights()

    def __call__(self, crops: Sequence[Crop]) -> np.ndarray:
        wanted = self._format()
        batch_size = 64 if self._gpu is not None and self._signature().inputs[0][0] is None else 1
        outputs = []
        for start in range(0, len(crops), batch_size):
            images = [self._image(crop, wanted) for crop in crops[start : start + batch_size]]
            vectors = self._network()(wanted.batch(np.stack(images)))[0]
            outputs.append(vectors.reshape(len(images), -1))
        return np.concatenate(outputs)

    def _load(self) -> OnnxModel:
        file, shape = self._file(), self._format().shape
        # Only the published packs are trusted to keep their embeddings in 16 bits.
        precision = self.precision if file.name in PUBLISHED else "float32"
        return load_network(file, shape, self._gpu, precision, self._settings)

    def _image(self, crop: Crop, wanted: InputFormat) -> np.ndarray:
        transform, size = crop.to_template(wanted.height), (wanted.width, wanted.height)
        transform[0, 2] += (wanted.width - wanted.height) / 2
        if self._modality == "rgb":
            assert crop.rgb is not None
            return warp.warp_colour(crop.rgb, transform, size)
        assert crop.depth is not None
        grey = stretch(warp.warp_depth(crop.depth, transform, size), crop.depth_range)
        return np.dstack([grey] * 3)
