"""`extract`: crops become one embedding per channel."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from stages.errors import ShardError, UsageError
from stages.models.device import choose_onnx_gpu
from stages.models.embedders import load_embedder
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.extraction import CheckpointExtractor, tuned_depth
from stages.settings import Settings
from stages.shards.columns import crop_from_row, embedding_column
from stages.shards.file import Header, Shard
from stages.shards.provenance import Step
from stages.shards.runner import RowWork, map_rows
from stages.shards.sets import CHECKPOINT_SUFFIX, require_kind
from stages.shards.stream import Production, Source, Stream
from stages.shards.table import Table, rows_of

VERSION = 1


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
    plain = None if named else Extractor(names[0], str(depth_model or ""), settings)

    def production() -> Production:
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


def _followed_by_shards(ahead: list[Path], rest: Iterable[Path], origin: Stream) -> Production:
    yield from ahead
    for file in rest:
        if file.suffix == CHECKPOINT_SUFFIX:
            raise UsageError(f"{file} must come before the shards, or be given with --model")
        yield file
    return origin.sets()


class Extractor:
    """The work of `extract` on rows in memory. A model is opened only if a row needs it."""

    takes, gives = "crops", "embeddings"

    def __init__(self, model: str, depth_model: str, settings: Settings) -> None:
        gpu = choose_onnx_gpu(settings.device)
        depth_model = depth_model or ("baseline" if model == "baseline" else "default")
        self._embedders = {"rgb": load_embedder("rgb", model, settings, gpu)}
        self._tuned = None
        if depth_model.endswith(CHECKPOINT_SUFFIX):
            self._tuned = tuned_depth(depth_model, settings)
        else:
            self._embedders["depth"] = load_embedder("depth", depth_model, settings, gpu)

    def step(self, given: Header) -> Step:
        used = (channel for channel in self._embedders if given.facts["usable"][channel])
        weights = {channel: sha for channel in used if (sha := self._embedders[channel].weights())}
        names = {channel: embedder.name for channel, embedder in self._embedders.items()}
        precisions = [embedder.precision for embedder in self._embedders.values()]
        if self._tuned:
            tuned = self._tuned.step(given)
            names["depth"], weights["depth"] = "embedder", tuned.weights["checkpoint"]
            precisions.append(tuned.options["precision"])
        precision = next((one for one in precisions if one != "float32"), "float32")
        return Step("extract", VERSION, {"channels": names, "precision": precision}, weights)

    def compute(self, rows: Table) -> Table:
        crops = [crop_from_row(row) for row in rows_of(rows)]
        table = self._tuned.compute(rows) if self._tuned else {}
        for channel, embed in self._embedders.items():
            errors = rows[f"{channel}_error"]
            usable = np.flatnonzero(errors == "")
            if len(usable):
                vectors = embed([crops[index] for index in usable])
                column = np.full((len(crops), vectors.shape[1]), np.nan, np.float32)
                column[usable] = vectors
                table[embedding_column(channel)] = column
                blank = (errors == "") & ~(np.isfinite(column).all(1) & (np.ptp(column, 1) > 0))
                errors = np.where(blank, "the embedding is constant or not finite", errors)
            table[f"{channel}_error"] = errors
        return table
