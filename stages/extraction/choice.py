"""Which extractor `model` and `depth_model` stand for, in the pipe and in `Recogniser` alike."""

from collections.abc import Sequence
from pathlib import Path

from stages.errors import UsageError
from stages.extraction.checkpoints import CheckpointExtractor
from stages.extraction.embedders import EmbedderExtractor
from stages.models.embedders.registry import require_users_model
from stages.models.networks.checkpoint import Checkpoint
from stages.settings import Settings
from stages.shards.file import Header
from stages.shards.sets import CHECKPOINT_SUFFIX

Extractor = CheckpointExtractor | EmbedderExtractor
ModelNames = str | Path | Sequence[str | Path]


def choose_extractor(
    model: ModelNames,
    depth_model: str | Path | None,
    settings: Settings,
    *,
    piped: Sequence[Path] = (),
    crops: Header | None = None,
) -> Extractor:
    """The extractor for `extract`'s arguments of the same names. It loads no weights yet.

    Args:
        piped: Checkpoints that came ahead of the crops. They replace the model `default`.
        crops: The header of a shard of the input, if that is a dataset.
    """
    names = [str(model)] if isinstance(model, str | Path) else [str(name) for name in model]
    require_users_model(settings, [*names, str(depth_model or "")])
    by_fold = len(names) > 1
    if piped and names == ["default"]:
        names, by_fold = [str(path) for path in piped], True
    if not by_fold and not names[0].endswith(CHECKPOINT_SUFFIX):
        return EmbedderExtractor(names[0], str(depth_model or ""), settings)
    if depth_model:
        raise UsageError("`depth_model` cannot be combined with a checkpoint's own channels")
    return CheckpointExtractor([Checkpoint.open(name) for name in names], by_fold, crops, settings)


def crop_for(extractor: Extractor) -> str:
    """The `crop` of `align` that an extractor was made for."""
    checkpoints = extractor.checkpoints if isinstance(extractor, CheckpointExtractor) else ()
    return checkpoints[0].crop if checkpoints else "landmarks"
