"""`augment`: warped copies of a protocol's training crops join the set."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from stages.core.hashing import digest
from stages.core.table import AUGMENTED, Row, Table, from_rows, rows_of, take
from stages.errors import RgbdError, UsageError
from stages.models.networks.config import validated
from stages.protocols.splits import load_protocol
from stages.settings import Settings
from stages.shards.columns import crop_from_row, crop_to_row
from stages.shards.file import Facts, Header, Shard
from stages.shards.provenance import Step
from stages.shards.runner import describe_rows, produce
from stages.shards.sets import CHECKPOINT_SUFFIX, require_kind
from stages.shards.store import load_or_write
from stages.shards.stream import Source, Stream
from stages.training.augmentation import SOURCE, Augmentation
from stages.training.rows import folds_of, is_augmented, read_labels, rows_by_shard

VERSION = 2
SHARD_ROWS = 256


def augment(
    crops: Source,
    protocol: Path | str = "manifest",
    *,
    augmentation: Augmentation | None = None,
    fold: int | None = None,
    seed: int = 0,
    settings: Settings | None = None,
) -> Stream:
    """Pass the crops on, followed by copies of those that the protocol trains on.

    A copy has the role `augmented`, so it is never enrolled or probed. It names its original,
    so `train` uses it only in the folds that train on that original.

    Args:
        crops: The whole output of `align`. Copies from an earlier `augment` are dropped.
        protocol: Which captures are for training.
        augmentation: The warps and their number; by default those of Uppal et al.
        fold: One fold of the protocol, instead of all.
        seed: The same seed gives the same rows.
    """
    settings = settings or Settings()
    augmentation = validated(Augmentation, asdict(augmentation or Augmentation()))
    if augmentation.factor < 2:
        raise UsageError("`factor` counts the original, so it must be 2 or more")
    rule = load_protocol(protocol)
    rows_from = {"protocol": rule.name, "definition": rule.digest, "fold": fold}
    step = Step("augment", VERSION, asdict(augmentation) | rows_from, seed=seed)

    def copy_rows(task: Path | tuple[Shard, np.ndarray]) -> Shard | Path:
        if isinstance(task, Path):
            return task
        given, chosen = task
        before = given.header
        header = Header(
            "crops", before.name, (*before.history, step), digest(before.key, chosen.tolist())
        )

        def make() -> tuple[Table, Facts]:
            rows = rows_of(take(given.read(), chosen))
            numbers = range(1, augmentation.factor)
            table = from_rows([_copy(row, n, augmentation, seed) for row in rows for n in numbers])
            return table, describe_rows(table, known=before.facts["failures"])

        return load_or_write(settings.work, header, make)

    def tasks() -> Iterator[Path | tuple[Shard, np.ndarray]]:
        originals = []
        for path in incoming:
            if path.suffix != CHECKPOINT_SUFFIX:
                shard = Shard.open(path)
                require_kind(path, shard.header, "crops")
                if not is_augmented(shard):
                    originals.append(path)
                    yield path
        source = replace(incoming.finish(), files=tuple(originals)).require("crops")
        labels = read_labels(source)
        rows = np.unique(np.concatenate([one.train for one in folds_of(labels, rule, fold)]))
        rows = rows[(labels["rgb_error"][rows] == "") | (labels["depth_error"][rows] == "")]
        if not len(rows):
            raise RgbdError(f"none of the captures that {rule.name} trains on is usable")
        piece = SHARD_ROWS // (augmentation.factor - 1)
        for shard, own in rows_by_shard(source, rows):
            yield from ((shard, own[start : start + piece]) for start in range(0, len(own), piece))

    incoming = Stream.of(crops)
    return Stream(produce(copy_rows, tasks(), incoming.finish, settings))


def _copy(row: Row, number: int, augmentation: Augmentation, seed: int) -> Row:
    crop = augmentation.apply(crop_from_row(row), row["key"], number, seed)
    labels = {
        "id": f"{row['id']}~{number}",
        "role": AUGMENTED,
        "key": digest(row["key"], number, seed, asdict(augmentation)),
        SOURCE: row["id"],
    }
    return {**row, **crop_to_row(crop, crop.size), **labels}
