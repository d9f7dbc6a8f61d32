"""The work of `extract` with checkpoints. Torch is imported only if a row needs computing."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from stages.core.parallel import Lazy
from stages.core.table import MODALITIES, Table, rows_of
from stages.errors import UsageError
from stages.extraction import DEPTH_TEMPLATE, VERSION
from stages.extraction.exposures import exposures_of, picture_columns
from stages.models.depth.weights import template_sha256
from stages.models.networks.checkpoint import Checkpoint
from stages.models.runtime.device import choose_torch_gpu
from stages.settings import Settings
from stages.shards.columns import crop_from_row, embedding_column, trained_column
from stages.shards.file import Header
from stages.shards.provenance import Step

if TYPE_CHECKING:
    from stages.models.networks.inference import Trained

CLASSIFIER = "classifier"


class CheckpointExtractor:
    """Embeds rows with one checkpoint, or with one for each fold."""

    takes, gives = "crops", "embeddings"

    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        by_fold: bool,
        first: Header | None,
        settings: Settings,
    ) -> None:
        """`by_fold` keeps each checkpoint to its own fold; `first` heads a shard of the input."""
        self.checkpoints = checkpoints
        self._checkpoints = {one.fold if by_fold else None: one for one in checkpoints}
        one = self._first = checkpoints[0]
        self._by_fold = by_fold
        if len(checkpoints) > 1 and (
            len(self._checkpoints) < len(checkpoints)
            or None in self._checkpoints
            or any(other.config != one.config for other in checkpoints)
        ):
            raise UsageError(
                "several checkpoints must be the folds of one run; to combine models, extract and "
                "evaluate with each, and give the scores to fuse-scores"
            )
        self._channels = one.config.channels
        # Another dataset's subject 7 is not this one's, so its classes would mean nothing there.
        if not (first and all(one.closed and one.dataset == first.name for one in checkpoints)):
            self._channels.pop(CLASSIFIER, None)
        for step in first.history if first else ():
            if step.stage == "align" and step.options["crop"] != one.crop:
                raise UsageError(
                    f'{one.path} needs what it was trained on: align with `crop="{one.crop}"`'
                )
        may_be_half = settings.precision == "auto" and one.config.method != "own"
        self._half = may_be_half and choose_torch_gpu(settings.device) is not None
        self._networks = {
            fold: Lazy(partial(_load, checkpoint, settings.device, self._half))
            for fold, checkpoint in self._checkpoints.items()
        }

    def step(self, given: Header) -> Step:
        config = self._first.config
        options: dict[str, Any] = {
            "channels": dict.fromkeys(self._channels, self._first.training["method"]),
            "modalities": self._channels,
            "precision": "float16" if self._half else "float32",
            "training": self._first.training,
        }
        if config.pretrained:
            options["streams"] = self._first.training["streams"]
        if config.pretrained and config.modality == "both" and config.method != "own":
            options["fusable"] = list(config.modalities)
        elif len(self._channels) == 1 or config.method in ("attention", "own"):
            # A name cannot prove that a checkpoint from elsewhere knows these very people.
            mains = [name for name in self._channels if self._by_fold or name != CLASSIFIER]
            options["main"] = mains[0]
        if config.method in ("complementary", "common") and not config.pretrained:
            options |= {"score": "pearson", "shared_space": config.method == "common"}
        if CLASSIFIER in self._channels:
            classes = {str(fold or "all"): one.subjects for fold, one in self._checkpoints.items()}
            options["classes"] = {CLASSIFIER: classes}
        weights = {
            "checkpoint" if fold is None else f"fold{fold}": one.sha256
            for fold, one in self._checkpoints.items()
        }
        if config.height_maps:
            weights[DEPTH_TEMPLATE] = template_sha256()
        return Step("extract", VERSION, options, weights)

    def compute(self, rows: Table) -> Table:
        table = {f"{name}_error": rows[f"{name}_error"] for name in MODALITIES}
        has = {name: rows[f"{name}_error"] == "" for name in MODALITIES}
        has["both"] = has["rgb"] | has["depth"]
        usable = np.flatnonzero(has[self._first.config.modality])
        crops = [crop_from_row(row) for row in rows_of(rows)]
        if "rgb" in self._first.config.modalities:
            table |= picture_columns(crops, exposures_of(crops))
        for fold, load in self._networks.items():
            network = load()
            for suffix, use in (("", "trained"), ("_validation", "validated")):
                seen = [content in network.seen[use] for content in rows["digest"]]
                table[trained_column(fold) + suffix] = np.array(seen)
            if not len(usable):
                continue
            outputs = network([crops[index] for index in usable])
            for channel, modality in self._channels.items():
                column = np.full((len(crops), outputs[channel].shape[1]), np.nan, np.float32)
                column[usable] = outputs[channel]
                column[~has[modality] | ~column.any(axis=1)] = np.nan
                table[embedding_column(channel, fold)] = column
        return table


def tuned_depth(path: str, settings: Settings) -> CheckpointExtractor:
    """The work of a fine-tuned depth embedder that stands in for the shipped one."""
    checkpoint = Checkpoint.open(path)
    if checkpoint.config.method != "embedder":
        raise UsageError(f'{path} was not trained with `method="embedder"`: give it as `model`')
    return CheckpointExtractor([checkpoint], False, None, settings)


def _load(checkpoint: Checkpoint, device: str, half: bool) -> "Trained":
    from stages.models.networks.inference import Trained

    return Trained(checkpoint, device, half)
