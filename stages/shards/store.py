"""The work folder: where a shard belongs, and whether it is there already."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from stages.core.files import private_folder
from stages.core.table import Table
from stages.errors import ShardError
from stages.shards.file import SUFFIX, Facts, Header, Shard, write_shard
from stages.shards.provenance import recipe_of


def folder_for(work: Path, header: Header) -> Path:
    """`work/<stage>/<dataset>-<recipe>`, created. Its shards differ only in their input."""
    name = re.sub(r"[^\w-]+", "_", header.name, flags=re.ASCII)[:40].strip("_-") or "set"
    recipe = recipe_of(header.history)[:16]
    return private_folder(work, header.history[-1].stage, f"{name}-{recipe}")


def stored_at(path: Path) -> Shard | None:
    """The shard at this path, if there is a whole one and its key is the file's name."""
    with suppress(ShardError):
        if path.suffix == SUFFIX and (shard := Shard.open(path)).header.key == path.stem:
            return shard
    return None


def load_or_write(work: Path, header: Header, make: Callable[[], tuple[Table, Facts]]) -> Shard:
    """The shard with this header's key: the stored one, or else one of `make`'s rows and facts."""
    path = folder_for(work, header) / f"{header.key}{SUFFIX}"
    if stored := stored_at(path):
        return stored
    table, facts = make()
    return write_shard(path, replace(header, facts=facts), table)
