"""Running a checkpoint on crops."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from stages.geometry.crop import Crop
from stages.models.networks.attention import AttentionNetwork
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.devices import inference_precision, moved, staged, torch_device
from stages.models.networks.inputs import cut_inputs
from stages.models.networks.methods import restore_network
from stages.models.runtime.torch_runtime import one_thread

_BATCH_PIXELS = {"cpu": 4 * 224**2, "cuda": 128 * 224**2}


class Trained:
    """A checkpoint's network on a device, for any number of threads at once.

    On a CPU each call uses one core. On a GPU the threads take turns, so that while one runs its
    batch the others cut and pin the next.

    Attributes:
        seen: The digests of the captures that it was `trained` and `validated` on.
    """

    def __init__(self, checkpoint: Checkpoint, device: str = "cpu", half: bool = False) -> None:
        weights, self.seen = checkpoint.read()
        self._config, self._device = checkpoint.config, torch_device(device)
        self._half = half
        self._network = restore_network(checkpoint, weights).to(self._device)
        self._turn = threading.Lock() if self._device.type == "cuda" else nullcontext()

    def __call__(self, crops: Sequence[Crop]) -> dict[str, np.ndarray]:
        """Each channel's float32 rows. A modality that a crop lacks is black."""
        size = max(_BATCH_PIXELS[self._device.type] // self._config.input_size**2, 1)
        parts = []
        for start in range(0, len(crops), size):
            inputs = staged(cut_inputs(self._config, crops[start : start + size]), self._device)
            precision = inference_precision(self._device, self._half)
            with one_thread, self._turn, torch.inference_mode(), precision:
                parts.append(self._network(moved(inputs, self._device)).channels)
        return {
            name: torch.cat([part[name] for part in parts]).float().cpu().numpy()
            for name in self._config.channels
        }


def attention_maps(path: Path | str, crops: Sequence[Crop]) -> tuple[np.ndarray, np.ndarray] | None:
    """Where a checkpoint looks, or None if it has no spatial attention.

    Returns the faces, (n, side, side, 3) uint8, and the weights that cover them, (n, h, w).
    """
    checkpoint = Checkpoint.open(path)
    config = checkpoint.config
    if config.method != "attention" or config.spatial_attention == "none":
        return None
    network = restore_network(checkpoint, checkpoint.read()[0])
    assert isinstance(network, AttentionNetwork)
    inputs = cut_inputs(config, crops)
    with torch.inference_mode():
        _, weights = network.attend(network.encode([torch.from_numpy(one) for one in inputs])[0])
    assert weights is not None
    return inputs[0], weights[:, 0].numpy()
