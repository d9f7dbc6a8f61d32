"""One fold's training, described without torch: its rows, its key and its checkpoint's place."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stages.core.hashing import digest
from stages.core.table import Table
from stages.errors import ModelError
from stages.models.depth.embedder import DepthEmbedder
from stages.models.depth.weights import template_sha256
from stages.models.networks.checkpoint import Checkpoint
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.sets import CHECKPOINT_SUFFIX, ShardSet
from stages.shards.store import folder_for
from stages.training.augmentation import Augmentation
from stages.training.recipe import Recipe
from stages.training.rows import Fold, Selection

VERSION = 2
UNWARPED = Augmentation(factor=1)
_LEAST_FACTOR = 4


@dataclass(frozen=True)
class Job:
    """Everything that one checkpoint is made from."""

    crops: ShardSet
    labels: Table
    protocol: str
    fold: Fold
    selection: Selection
    recipe: Recipe
    seed: int
    precision: str

    @property
    def rows(self) -> np.ndarray:
        """The rows to learn from, stored copies included, in ascending order."""
        return np.union1d(self.selection.captures, self.selection.copies)

    @property
    def on_the_fly(self) -> Augmentation:
        """What is done to those rows: nothing, if `augment` has done it."""
        if len(self.selection.copies):
            return UNWARPED
        augmentation, most = self.recipe.augmentation, self.recipe.most_samples
        factor = max(most // len(self.rows), _LEAST_FACTOR) if most else augmentation.factor
        return replace(augmentation, factor=min(factor, augmentation.factor))

    @property
    def samples(self) -> int:
        """The samples in an epoch."""
        return len(self.rows) * self.on_the_fly.factor

    @property
    def dataset(self) -> str:
        """The name of the set."""
        return self.crops.shards[0].header.name

    @property
    def template(self) -> dict[str, str]:
        """The digest of the average face that depth is fitted to, if it is."""
        fitted = self.recipe.config.height_maps
        return {"depth_template": template_sha256()} if fitted else {}

    def made_by(self, stage: str) -> Step:
        """An earlier stage's part in the crops."""
        return next(step for step in self.crops.history if step.stage == stage)

    def describe(self) -> dict[str, Any]:
        """As the checkpoint records it."""
        about = self.recipe.describe()
        about["augmentation"] = asdict(self.on_the_fly)
        if len(self.selection.copies):
            about["augmentation"] = self.made_by("augment").options | {"stored": True}
        return about | {"protocol": self.protocol, "seed": self.seed, "precision": self.precision}

    def path(self, work: Path) -> Path:
        """Where the checkpoint belongs. Its name is its key; probes have no part in it."""
        initial = self.recipe.initial_weights
        weights = {} if initial.random else {"start": initial.sha256}
        if self.recipe.config.height_maps:
            weights |= {"depth": DepthEmbedder().weights()} | self.template
        step = Step("train", VERSION, self.describe(), weights, self.seed)
        used = [
            [self.labels[name][rows].tolist() for name in ("key", "subject")]
            for rows in (self.rows, self.selection.validation)
        ]
        inputs = digest(used, self.fold.number, self.fold.closed)
        header = Header("checkpoints", self.dataset, (*self.crops.history, step), inputs)
        return folder_for(work, header) / f"{header.key}{CHECKPOINT_SUFFIX}"


def is_finished(path: Path) -> bool:
    """Whether an earlier run left this checkpoint whole."""
    with suppress(ModelError):
        checkpoint = Checkpoint.open(path)
        checkpoint.read()
        return checkpoint.key == path.stem
    return False
