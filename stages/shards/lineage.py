"""Where shards and their rows came from."""

from collections.abc import Sequence
from pathlib import Path

from stages.core.table import AUGMENTED, Table, take
from stages.shards.file import SUFFIX, Shard
from stages.shards.sets import MANIFEST_PATTERN, ShardSet


def work_folder_of(shard: Path) -> Path:
    """The work folder that a shard lies in."""
    return shard.parent.parent.parent


def originals(rows: Table) -> Table:
    """The rows that are captures, and not augmented copies of them."""
    augmented = rows["role"] == AUGMENTED
    return take(rows, ~augmented) if augmented.any() else rows


def ancestors(shards: Sequence[Shard], kind: str) -> list[Shard]:
    """The nearest shards of a kind that these were made from, as far as they still exist."""
    stored = {file.stem: file for file in work_folder_of(shards[0].path).glob(f"*/*/*{SUFFIX}")}
    found: dict[Path, Shard] = {}
    while shards:
        keys = (key for s in shards for key in s.header.facts.get("inputs", [s.header.input]))
        parents = [Shard.open(stored.pop(key)) for key in keys if key in stored]
        found |= {parent.path: parent for parent in parents if parent.header.kind == kind}
        shards = [parent for parent in parents if parent.header.kind != kind]
    return list(found.values())


def companions(shard: Shard) -> list[Path]:
    """The files that travel with a shard's set, such as checkpoints, as far as they exist."""
    sets = map(ShardSet.load, sorted(shard.path.parent.glob(MANIFEST_PATTERN)))
    files = next((one.files for one in sets if shard.path in one.files), ())
    return [file for file in files if file.suffix != SUFFIX and file.is_file()]
