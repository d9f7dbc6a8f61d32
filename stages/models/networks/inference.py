"""Running a checkpoint on crops."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from stages.core.table import concatenate
from stages.geometry.crop import Crop
from stages.models.networks.attention import TwoLevelAttention
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.devices import inference_precision, moved, staged, torch_device
from stages.models.networks.exported import GRAPH, Exported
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
        self._turn = threading.Lock() if self._device.type == "cuda" else nullcontext()
        self._run: Callable[[list[np.ndarray]], dict[str, np.ndarray]] = self._run_network
        if self._config.method == "own":
            self._run = Exported(weights[GRAPH].tobytes(), self._config)
        else:
            self._network = restore_network(checkpoint, weights).to(self._device)

    def __call__(self, crops: Sequence[Crop]) -> dict[str, np.ndarray]:
        """Each channel's float32 rows. A modality that a crop lacks is black."""
        size = max(_BATCH_PIXELS[self._device.type] // self._config.input_size**2, 1)
        batches = (crops[first : first + size] for first in range(0, len(crops), size))
        return concatenate([self._run(cut_inputs(self._config, batch)) for batch in batches])

    def _run_network(self, arrays: list[np.ndarray]) -> dict[str, np.ndarray]:
        inputs = staged(arrays, self._device)
        precision = inference_precision(self._device, self._half)
        with one_thread, self._turn, torch.inference_mode(), precision:
            channels = self._network(moved(inputs, self._device)).channels
            return {name: channels[name].float().cpu().numpy() for name in self._config.channels}


class AttentionMaps(NamedTuple):
    """Where a checkpoint looks.

    Attributes:
        rgb: The faces, uint8 (n, side, side, 3).
        weights: The spatial weights that cover them, (n, rows, columns).
        depth: Their depth on the same grid, uint8 (n, side, side).
    """

    rgb: np.ndarray
    weights: np.ndarray
    depth: np.ndarray


def attention_maps(path: Path | str, crops: Sequence[Crop]) -> AttentionMaps | None:
    """A checkpoint's spatial attention on some crops, or None if it has none that covers them."""
    checkpoint = Checkpoint.open(path)
    config = checkpoint.config
    on_chart = config.height_maps and config.modality == "depth"
    if config.method != "attention" or config.spatial_attention == "none" or on_chart:
        return None
    network = restore_network(checkpoint, checkpoint.read()[0])
    assert isinstance(network, TwoLevelAttention)
    with torch.inference_mode():
        encoded = network.encode([torch.from_numpy(one) for one in cut_inputs(config, crops)])
        weights = network.attend(network.joined(encoded))[1][:, 0].numpy()
    side = config.input_size
    cuts = [
        (one, one.to_template(side) if config.pretrained else one.to_inner(side)) for one in crops
    ]
    rgb = np.stack([crop.colour_image(transform, side) for crop, transform in cuts])
    depth = np.stack([crop.depth_image(transform, side) for crop, transform in cuts])
    return AttentionMaps(rgb, weights, depth)
