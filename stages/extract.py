"""`extract`: crops become one embedding per channel."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from stages.errors import ShardError, UsageError
from stages.extraction.checkpoints import CheckpointExtractor
from stages.extraction.embedders import EmbedderExtractor
from stages.models.networks.checkpoint import Checkpoint
from stages.settings import Settings
from stages.shards.file import Shard
from stages.shards.runner import RowWork, map_rows
from stages.shards.sets import CHECKPOINT_SUFFIX, require_kind
from stages.shards.stream import FileGenerator, Source, Stream


def extract(
    crops: Source,
    *,
    model: str | Path | Sequence[str | Path] = "default",
    depth_model: str | Path | None = None,
    settings: Settings | None = None,
) -> Stream:
    """Embed each crop's colour and depth; or, given a checkpoint, compute its channels.

    Args:
        crops: The output of `align`, or of `train`, whose checkpoints then replace the defaults.
        model: `default`, `baseline` for descriptors that need no download, an ONNX file that
            embeds colour, a checkpoint, or a list of one run's checkpoints, one for each fold.
        depth_model: The same choices for depth alone, where a checkpoint must be of the method
            `embedder`. It follows `model` if that is a name.
    """
    settings = settings or Settings()
    names = [str(model)] if isinstance(model, str | Path) else [str(name) for name in model]
    named = [
        Checkpoint.open(name)
        for name in names
        if len(names) > 1 or name.endswith(CHECKPOINT_SUFFIX)
    ]
    plain = None if named else EmbedderExtractor(names[0], str(depth_model or ""), settings)

    def production() -> FileGenerator:
        incoming = Stream.of(crops)
        files, piped = iter(incoming), []
        while (first := next(files, None)) and first.suffix == CHECKPOINT_SUFFIX:
            piped.append(first)
        if first is None:
            raise ShardError("the input holds no shards; a checkpoint alone goes with --model")
        work: RowWork
        if plain and not (piped and names == ["default"]):
            work, checkpoints = plain, []
        elif depth_model:
            raise UsageError("--depth-model cannot be combined with a checkpoint's own channels")
        else:
            checkpoints = named or [Checkpoint.open(path) for path in piped]
            header = Shard.open(first).header
            require_kind(first, header, "crops")
            work = CheckpointExtractor(checkpoints, len(named) != 1, header, settings)
        # Later stages know a checkpoint by its suffix, which the target of a link may lack.
        ahead = [*(one.path for one in checkpoints if one.path.suffix == CHECKPOINT_SUFFIX), first]
        embeddings = map_rows(work, Stream(_followed_by_shards(ahead, files, incoming)), settings)
        yield from embeddings
        return embeddings.sets()

    return Stream(production())


def _followed_by_shards(ahead: list[Path], rest: Iterable[Path], origin: Stream) -> FileGenerator:
    yield from ahead
    for file in rest:
        if file.suffix == CHECKPOINT_SUFFIX:
            raise UsageError(f"{file} must come before the shards, or be given with --model")
        yield file
    return origin.sets()
