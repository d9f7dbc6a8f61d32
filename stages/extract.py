"""`extract`: crops become one embedding per channel."""

from collections.abc import Iterable
from pathlib import Path

from stages.errors import ShardError, UsageError
from stages.extraction.checkpoints import CheckpointExtractor
from stages.extraction.choice import ModelNames, choose_extractor
from stages.settings import Settings
from stages.shards.file import Shard
from stages.shards.runner import map_rows
from stages.shards.sets import CHECKPOINT_SUFFIX, require_kind
from stages.shards.stream import FileGenerator, Source, Stream


def extract(
    crops: Source,
    *,
    model: ModelNames = "default",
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
    chosen = choose_extractor(model, depth_model, settings)  # A wrong name is refused at once.

    def production() -> FileGenerator:
        incoming = Stream.of(crops)
        files, piped = iter(incoming), []
        while (first := next(files, None)) and first.suffix == CHECKPOINT_SUFFIX:
            piped.append(first)
        if first is None:
            raise ShardError("the input holds no shards; a checkpoint alone is given as `model`")
        work = chosen
        if piped or isinstance(work, CheckpointExtractor):
            header = Shard.open(first).header
            require_kind(first, header, "crops")
            work = choose_extractor(model, depth_model, settings, piped=piped, crops=header)
        checkpoints = work.checkpoints if isinstance(work, CheckpointExtractor) else ()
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
            raise UsageError(f"{file} must come before the shards, or be given as `model`")
        yield file
    return origin.sets()
