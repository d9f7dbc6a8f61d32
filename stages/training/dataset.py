"""Crops as a PyTorch dataset, for a training loop of the user's own."""

from dataclasses import asdict
from pathlib import Path
from typing import Literal, TypedDict, get_args

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from stages.core.table import MODALITIES, Table
from stages.errors import UsageError, require_choice
from stages.geometry import warp
from stages.geometry.crop import TEMPLATE_SIZE
from stages.models.networks.config import validated
from stages.protocols.splits import load_protocol
from stages.shards.columns import crop_from_row
from stages.shards.sets import ShardSet
from stages.shards.stream import Source, Stream
from stages.training.augmentation import Augmentation
from stages.training.rows import folds_of, is_augmented, read_labels
from stages.training.samples import LazyRows

Part = Literal["train", "gallery", "probes", "all"]


class Item(TypedDict):
    """One sample. A modality that the capture lacks is all zeros.

    Attributes:
        rgb: float32 (3, size, size), from 0 to 1.
        depth: float32 (1, size, size), in mm where the depth has a unit, with 0 for holes.
        label: The subject's place in `CropDataset.subjects`.
    """

    rgb: Tensor
    depth: Tensor
    has_rgb: bool
    has_depth: bool
    label: int
    subject: str
    id: str


class CropDataset(Dataset[Item]):
    """One part of a protocol's split. Each sample is read from its shard when it is asked for.

    Colour and depth get the same warp, which depends only on the seed, the epoch and the sample.
    So any number of loader workers give the same batches.

    Attributes:
        subjects: Those of this part, sorted.
        ids: The captures of this part. Those with no usable modality are left out of `train` only.
    """

    def __init__(
        self,
        crops: Source,
        protocol: Path | str = "manifest",
        part: Part = "train",
        *,
        fold: int | None = None,
        size: int = TEMPLATE_SIZE,
        augmentation: Augmentation | None = None,
        seed: int = 0,
    ) -> None:
        """Verify the shards, and choose the rows.

        Args:
            crops: The whole output of `align`. Copies that `augment` stored are passed over.
            part: `all` is every capture, whatever the protocol.
            fold: Needed where the protocol has folds.
            size: The side of the pictures, which show a crop without its margin.
            augmentation: Each capture gives `augmentation.factor` samples: itself, then copies.
        """
        require_choice("part", part, get_args(Part))
        if size < 1 or seed < 0:
            raise UsageError("`size` must be 1 or more, and `seed` 0 or more")
        whole = Stream.of(crops).finish().require("crops")
        source = ShardSet(tuple(one.path for one in whole.shards if not is_augmented(one)))
        labels = read_labels(source)
        rows = _rows_of_part(labels, protocol, part, fold)
        subjects, self._classes = np.unique(labels["subject"][rows], return_inverse=True)
        self.subjects: list[str] = subjects.tolist()
        self.ids: list[str] = labels["id"][rows].tolist()
        self._rows, self._size, self._seed = LazyRows(source, rows), size, seed
        self._augmentation = validated(Augmentation, asdict(augmentation or Augmentation(factor=1)))
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """Draw other copies from now on, in persistent workers too."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        return len(self.ids) * self._augmentation.factor

    def __getitem__(self, index: int) -> Item:
        capture, copy = divmod(range(len(self))[index], self._augmentation.factor)
        row, size = self._rows[capture], self._size
        crop = crop_from_row(row)
        rgb, depth = np.zeros((size, size, 3), np.uint8), np.zeros((size, size), np.float32)
        if crop.rgb is not None or crop.depth is not None:
            crop = self._augmentation.apply(crop, row["key"], copy, self._seed, int(self._epoch))
            rgb = crop.colour_image(crop.to_inner(size), size)
        if crop.depth is not None:
            depth = warp.warp_depth(crop.depth, crop.to_inner(size), (size, size))
        label = int(self._classes[capture])
        return Item(
            rgb=torch.tensor(rgb).permute(2, 0, 1) / 255,
            depth=torch.tensor(depth, dtype=torch.float32)[None],
            has_rgb=crop.rgb is not None,
            has_depth=crop.depth is not None,
            label=label,
            subject=self.subjects[label],
            id=self.ids[capture],
        )


def _rows_of_part(labels: Table, protocol: Path | str, part: Part, fold: int | None) -> np.ndarray:
    if part == "all":
        return np.arange(len(labels["id"]))
    rule = load_protocol(protocol)
    if part == "train":
        usable = np.any([labels[f"{name}_error"] == "" for name in MODALITIES], axis=0)
        tests = [(one.number, one.train[usable[one.train]]) for one in folds_of(labels, rule, fold)]
    else:
        tests = [(split.fold, getattr(split, part)) for split in rule.splits(labels, fold)]
    if len({number for number, _ in tests}) > 1:
        raise UsageError(f"the protocol {rule.name} has folds: choose one with `fold`")
    return np.unique(np.concatenate([rows for _, rows in tests]))
