"""The data path: crops from shards, reduced once, then warped and cut for each batch."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import numpy as np

from stages.core.parallel import map_ordered
from stages.core.table import Row, Table, rows_of, take
from stages.models.networks.config import NetworkConfig
from stages.models.networks.inputs import Cutter, cut_inputs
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


class LazyRows:
    """Some rows of a set, each read when it is asked for. It holds no open file."""

    def __init__(self, crops: ShardSet, rows: np.ndarray) -> None:
        """`rows` are ascending indices into the set, whose shards have been verified."""
        self._places = [(one, n) for one, own in rows_by_shard(crops, rows) for n in own.tolist()]

    def __getitem__(self, index: int) -> Row:
        shard, position = self._places[index]
        return shard.row(position)


class WholeCropSamples:
    """As CropSamples but slower, for faults and pretrained streams, which need a whole crop."""

    def __init__(
        self,
        rows: LazyRows,
        classes: np.ndarray,
        config: NetworkConfig,
        augmentation: Augmentation,
        seed: int,
    ) -> None:
        self.labels = np.repeat(classes, augmentation.factor)
        self._rows, self._config, self._augmentation, self._seed = rows, config, augmentation, seed

    def batch(self, indices: np.ndarray, epoch: int) -> list[np.ndarray]:
        places, copies = (one.tolist() for one in np.divmod(indices, self._augmentation.factor))
        rows = {place: self._rows[place] for place in set(places)}
        crops = [
            self._augmentation.apply(crop_from_row(row), row["key"], copy, self._seed, epoch)
            for row, copy in zip(map(rows.__getitem__, places), copies, strict=True)
        ]
        return cut_inputs(self._config, crops)


class FixedSamples:
    """Samples that are the same in every epoch, such as a frozen backbone's features."""

    def __init__(self, arrays: Sequence[np.ndarray], labels: np.ndarray) -> None:
        self._arrays, self.labels = arrays, labels

    def batch(self, indices: np.ndarray, epoch: int) -> list[np.ndarray]:
        return [array[indices] for array in self._arrays]


def in_order(count: int, batch_size: int) -> list[np.ndarray]:
    """The indices from 0 to `count`, in batches."""
    return np.split(np.arange(count), range(batch_size, count, batch_size))


def crop_size(crops: ShardSet) -> int:
    """The side of a set's crops."""
    return next(step.options["size"] for step in crops.history if step.stage == "align")
