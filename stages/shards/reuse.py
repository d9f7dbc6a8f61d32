"""Rows that an earlier run computed, so that a changed shard redoes only its changed rows."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from stages.core.parallel import Lazy
from stages.core.table import Table, is_label, take
from stages.errors import ShardError
from stages.shards.file import SUFFIX, Shard


class EarlierRows:
    """An index, built on first use, of the rows in each recipe's folder."""

    def __init__(self) -> None:
        self._folders: dict[Path, Lazy[dict[str, Path]]] = {}

    def fetch(self, folder: Path, keys: np.ndarray) -> list[tuple[list[int], Table]]:
        """Stored output for any of `keys`, as (positions in `keys`, their rows) pairs."""
        index = self._folders.setdefault(folder, Lazy(lambda: _index(folder)))()
        wanted = defaultdict(list)
        for position, key in enumerate(keys):
            if key in index:
                wanted[index[key]].append(position)
        found = []
        for path, positions in wanted.items():
            with suppress(ShardError):
                shard = Shard.open(path)
                stored = shard.header.facts["keys"]
                rows = [stored.index(keys[position]) for position in positions]
                found.append((positions, take(shard.read(lambda name: not is_label(name)), rows)))
        return found


def _index(folder: Path) -> dict[str, Path]:
    index: dict[str, Path] = {}
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(ShardError):
            index |= dict.fromkeys(Shard.open(path).header.facts["keys"], path)
    return index
