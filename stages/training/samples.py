"""The data path: crops from shards, reduced once, then warped and cut for each batch."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from stages.geometry.crop import Crop
from stages.models.networks.design import Design
from stages.models.networks.inputs import Cutter
from stages.parallel import map_ordered
from stages.shards.columns import crop_from_row
from stages.shards.file import Shard
from stages.shards.sets import ShardSet
from stages.shards.table import rows_of, take
from stages.training.augmentation import Augmentation
from stages.training.rows import rows_by_shard


class Samples(Protocol):
    """What the loop draws batches from.

    Attributes:
        labels: Each sample's class.
    """

    labels: np.ndarray

    def batch(self, indices: np.ndarray, epoch: int) -> list[np.ndarray]:
        """The network's inputs for these samples. The same arguments give the same values."""


def spool(pieces: Iterable[Sequence[np.ndarray]], folder: Path) -> list[np.ndarray]:
    """Join pieces of several arrays along their first axis, on disk instead of in memory.

    The files have no name, so they vanish however the process ends, and the system's cache
    keeps as much of them in memory as fits.
    """
    files, first = [], None
    for piece in pieces:
        if first is None:
            first, files = piece, [tempfile.TemporaryFile(dir=folder) for _ in piece]  # noqa: SIM115
        for file, array in zip(files, piece, strict=True):
            file.write(array.tobytes())
    arrays = []
    for file, like in zip(files, first or (), strict=True):
        with file:
            file.flush()
            arrays.append(np.asarray(np.memmap(file, like.dtype, "r")).reshape(-1, *like.shape[1:]))
    return arrays


class CropSamples:
    """Rows of a set of crops, each as `augmentation.factor` samples that are warped on demand."""

    def __init__(
        self,
        crops: ShardSet,
        rows: np.ndarray,
        classes: np.ndarray,
        design: Design,
        augmentation: Augmentation,
        seed: int,
        folder: Path,
        workers: int = 1,
    ) -> None:
        """`rows` are ascending indices into the set, and `classes` are theirs."""
        self.labels = np.repeat(classes, augmentation.factor)
        self._augmentation, self._seed = augmentation, seed
        self._modalities = design.modalities
        self._keys: list[str] = []
        self._shells: list[Crop] = []
        self._cutter = Cutter(design, crop_size(crops))

        def pieces() -> Iterable[list[np.ndarray]]:
            for keys, reduced in map_ordered(self._read, rows_by_shard(crops, rows), workers):
                self._keys += keys
                self._shells += [replace(crop, rgb=None, depth=None) for crop in reduced]
                yield [np.stack([getattr(c, name) for c in reduced]) for name in self._modalities]

        self._images = dict(zip(self._modalities, spool(pieces(), folder), strict=True))

    def batch(self, indices: np.ndarray, epoch: int) -> list[np.ndarray]:
        crops, warps = [], []
        for index in indices.tolist():
            row, copy = divmod(index, self._augmentation.factor)
            images: dict = {name: stored[row] for name, stored in self._images.items()}
            crops.append(replace(self._shells[row], **images))
            warps.append(self._augmentation.draw(self._keys[row], copy, self._seed, epoch))
        return self._cutter.cut(crops, warps)

    def _read(self, task: tuple[Shard, np.ndarray]) -> tuple[list[str], list[Crop]]:
        table = take(task[0].read(), task[1])
        reduced = [self._cutter.reduce(crop_from_row(row)) for row in rows_of(table)]
        return table["key"].tolist(), reduced


class FixedSamples:
    """Samples that are the same in every epoch, such as a frozen backbone's features."""

    def __init__(self, arrays: Sequence[np.ndarray], labels: np.ndarray) -> None:
        self._arrays, self.labels = arrays, labels

    @classmethod
    def computed(
        cls,
        samples: Samples,
        compute: Callable[[list[np.ndarray]], list[np.ndarray]],
        batch_size: int,
        folder: Path,
    ) -> "FixedSamples":
        """`compute` of each sample of the first epoch, once."""
        batches = in_order(len(samples.labels), batch_size)
        inputs = map_ordered(lambda indices: samples.batch(indices, 0), batches, 1)
        return cls(spool(map(compute, inputs), folder), samples.labels)

    def batch(self, indices: np.ndarray, epoch: int) -> list[np.ndarray]:
        return [array[indices] for array in self._arrays]


def in_order(count: int, batch_size: int) -> list[np.ndarray]:
    """The indices from 0 to `count`, in batches."""
    return np.split(np.arange(count), range(batch_size, count, batch_size))


def crop_size(crops: ShardSet) -> int:
    """The side of a set's crops."""
    return next(step.options["size"] for step in crops.history if step.stage == "align")
