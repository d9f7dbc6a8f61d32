"""An ONNX embedder fed the way ArcFace models are: the pack's own, or a user's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.errors import ModelError
from stages.geometry.crop import TEMPLATE_SIZE, Crop
from stages.models.pack import PUBLISHED
from stages.models.runtime.sessions import OnnxModel, load_network
from stages.models.runtime.signature import Signature, normalises_input, read_signature
from stages.settings import Settings

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class InputFormat:
    """How a model wants its pixels. The file's metadata may set `mean`, `std` and the order."""

    size: int
    channels: int
    channels_last: bool
    bgr: bool
    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def of(cls, signature: Signature, path: Path) -> "InputFormat":
        """Raises ModelError unless the model takes one batch of square images."""
        if [len(shape) for shape in signature.inputs] != [4]:
            raise ModelError(f"{path} must take one input, a batch of images")
        sample = signature.inputs[0][1:]
        last = sample[0] not in (1, 3)
        height, width, channels = sample if last else (*sample[1:], sample[0])
        if not channels or channels not in (1, 3) or height != width:
            raise ModelError(f"{path} takes images of shape {sample}, not square grey or RGB ones")
        raw = path.name not in PUBLISHED and "mean" not in signature.metadata
        usual = ("0", "1") if raw and normalises_input(path) else ("127.5", "127.5")
        try:
            mean, std = (
                np.array(signature.metadata.get(key, default).split(","), np.float32)
                for key, default in zip(("mean", "std"), usual, strict=True)
            )
            np.broadcast_shapes(mean.shape, std.shape, (channels,))
        except ValueError as error:
            raise ModelError(f"{path}: mean and std take one number, or one a channel") from error
        bgr = signature.metadata.get("channel_order", "RGB").upper() == "BGR"
        return cls(height or TEMPLATE_SIZE, channels, last, bgr, mean, std)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        side = (self.size, self.size)
        return (*side, self.channels) if self.channels_last else (self.channels, *side)

    def batch(self, images: np.ndarray) -> np.ndarray:
        """The model's input for uint8 RGB images (count, size, size, 3)."""
        if self.channels == 1:
            images = (images @ _LUMA)[..., None]
        planes = (images[..., ::-1] if self.bgr else images).transpose(0, 3, 1, 2)
        batch = np.ascontiguousarray(planes, np.float32)
        batch -= self.mean[:, None, None]
        batch /= self.std[:, None, None]
        return np.ascontiguousarray(batch.transpose(0, 2, 3, 1)) if self.channels_last else batch


class OnnxEmbedder:
    """Embeds one modality, aligned to ArcFace's template. Depth is shown as a grey image."""

    def __init__(
        self,
        locate: Callable[[], Path],
        modality: str,
        gpu: int | None,
        settings: Settings,
        name: str = "onnx",
        precision: str = "float32",
    ) -> None:
        self.name, self.precision = name, precision
        self._file, self._modality = Lazy(locate), modality
        self._gpu, self._settings = gpu, settings
        self._weights = Lazy(lambda: file_sha256(self._file()))
        self._loaded = Lazy(self._load)

    def weights(self) -> str:
        return self._weights()

    def __call__(self, crops: Sequence[Crop]) -> np.ndarray:
        network, wanted, batch_size = self._loaded()
        outputs = []
        for start in range(0, len(crops), batch_size):
            images = [self._image(crop, wanted.size) for crop in crops[start : start + batch_size]]
            outputs.append(network(wanted.batch(np.stack(images)))[0].reshape(len(images), -1))
        return np.concatenate(outputs)

    def _load(self) -> tuple[OnnxModel, InputFormat, int]:
        signature = read_signature(self._file())
        wanted = InputFormat.of(signature, self._file())
        batched = self._gpu is not None and signature.inputs[0][0] is None
        # Only the published packs are trusted to keep their embeddings in 16 bits.
        precision = self.precision if self._file().name in PUBLISHED else "float32"
        network = load_network(self._file(), wanted.shape, self._gpu, precision, self._settings)
        return network, wanted, 64 if batched else 1

    def _image(self, crop: Crop, size: int) -> np.ndarray:
        if self._modality == "rgb":
            return crop.colour_image(crop.to_template(size), size)
        return np.dstack([crop.depth_image(crop.to_template(size), size)] * 3)
