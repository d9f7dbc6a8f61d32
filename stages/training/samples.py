"""The data path: crops from shards, reduced once, then warped and cut for each batch."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import numpy as np

from stages.core.parallel import map_ordered
from stages.core.table import Table, rows_of, take
from stages.models.networks.config import NetworkConfig
from stages.models.networks.inputs import Cutter
from stages.shards.columns import crop_from_row
from stages.shards.file import Shard
from stages.shards.sets import ShardSet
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


def spool(pieces: Iterable[Table], folder: Path) -> Table:
    """Join tables of numbers, on disk instead of in memory.

    The files have no name, so they vanish however the process ends, and the system's cache
    keeps as much of them in memory as fits.
    """
    with ExitStack() as stack:
        files, like = {}, {}
        for piece in pieces:
            for name, column in piece.items():
                if name not in files:
                    files[name] = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                    like[name] = column.dtype, (-1, *column.shape[1:])
                files[name].write(column.tobytes())
                files[name].flush()
        return {
            name: np.asarray(np.memmap(files[name], kind, "r")).reshape(shape)
            for name, (kind, shape) in like.items()
        }


class CropSamples:
    """Rows of a set of crops, each as `augmentation.factor` samples that are warped on demand."""

    def __init__(
        self,
        crops: ShardSet,
        rows: np.ndarray,
        classes: np.ndarray,
        config: NetworkConfig,
        augmentation: Augmentation,
        seed: int,
        folder: Path,
        workers: int = 1,
    ) -> None:
        """`rows` are ascending indices into the set, and `classes` are theirs."""
        self.labels = np.repeat(classes, augmentation.factor)
        self._augmentation, self._seed = augmentation, seed
        self._keys: list[str] = []
        self._cutter = Cutter(config, crop_size(crops))

        def pieces() -> Iterable[Table]:
            for keys, reduced in map_ordered(self._read, rows_by_shard(crops, rows), workers):
                self._keys += keys
                yield reduced

        self._reduced = spool(pieces(), folder)

    def batch(self, indices: np.ndarray, epoch: int) -> list[np.ndarray]:
        rows, copies = np.divmod(indices, self._augmentation.factor)
        warps = [
            self._augmentation.draw(self._keys[row], copy, self._seed, epoch)
            for row, copy in zip(rows.tolist(), copies.tolist(), strict=True)
        ]
        return self._cutter.cut(take(self._reduced, rows), np.stack(warps))

    def _read(self, task: tuple[Shard, np.ndarray]) -> tuple[list[str], Table]:
        table = take(task[0].read(), task[1])
        return table["key"].tolist(), self._cutter.reduce(list(map(crop_from_row, rows_of(table))))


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
        pieces = ({str(n): one for n, one in enumerate(compute(batch))} for batch in inputs)
        return cls(list(spool(pieces, folder).values()), samples.labels)

    def batch(self, indices: np.ndarray, epoch: int) -> list[np.ndarray]:
        return [array[indices] for array in self._arrays]


def in_order(count: int, batch_size: int) -> list[np.ndarray]:
    """The indices from 0 to `count`, in batches."""
    return np.split(np.arange(count), range(batch_size, count, batch_size))


def crop_size(crops: ShardSet) -> int:
    """The side of a set's crops."""
    return next(step.options["size"] for step in crops.history if step.stage == "align")
