"""The one runner that maps a stage's work over shards, with reuse and resumption."""

import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from stages.core.cluster import map_on_cluster
from stages.core.parallel import map_ordered
from stages.core.table import (
    INFRARED,
    MODALITIES,
    QUALITY,
    Table,
    concatenate,
    labels_of,
    length,
    take,
)
from stages.errors import ShardError
from stages.settings import Settings
from stages.shards.file import Facts, Header, Shard
from stages.shards.lock import working_in
from stages.shards.provenance import Step
from stages.shards.reuse import EarlierRows
from stages.shards.sets import CHECKPOINT_SUFFIX, ShardSet, require_kind
from stages.shards.store import folder_for, load_or_write
from stages.shards.stream import FileGenerator, Source, Stream

log = logging.getLogger(__name__)
Task = TypeVar("Task")


class RowWork(Protocol):
    """A stage that computes one output row from each input row, whatever its labels."""

    takes: str
    gives: str

    def step(self, given: Header) -> Step:
        """What will be done to a shard with this header."""

    def compute(self, rows: Table) -> Table:
        """The output columns. The runner adds the labels, and the input's quality columns."""


def map_rows(work: RowWork, source: Source, settings: Settings, forks: bool = False) -> Stream:
    """Run `work` on each shard of `source` as it arrives, skipping all that is already done.

    Checkpoints among the shards pass through. `forks` says that the work starts no threads of its
    own and uses no GPU, so that copies of this process may do it.
    """
    incoming = Stream.of(source)
    earlier = EarlierRows()

    def process(path: Path) -> Shard | Path:
        if path.suffix == CHECKPOINT_SUFFIX:
            return path
        given = Shard.open(path)
        before = given.header
        require_kind(path, before, work.takes)
        header = Header(work.gives, before.name, (*before.history, work.step(before)), before.key)

        def make() -> tuple[Table, Facts]:
            rows = given.read()
            reused = earlier.fetch(folder_for(settings.work, header), rows["key"])
            quality = {name: rows[name] for name in rows if name.startswith(QUALITY)}
            table = labels_of(rows) | _complete(work, rows, reused) | quality
            return table, describe_rows(table, known=before.facts["failures"])

        return load_or_write(settings.work, header, make)

    return Stream(produce(process, incoming, incoming.finish, settings, forks))


def produce(
    process: Callable[[Task], Shard | Path],
    tasks: Iterable[Task],
    origin: Callable[[], ShardSet],
    settings: Settings,
    forks: bool = False,
) -> FileGenerator:
    """Make one shard per task, in parallel, and then the manifest of them all.

    The new set takes its dataset from `origin()`, which is called once all tasks are read.
    """
    if settings.scheduler:
        made = map_on_cluster(process, tasks, settings.scheduler)
    elif forks:
        from stages.core.forks import map_forked

        made = map_forked(process, tasks, settings.workers)
    else:
        made = map_ordered(process, tasks, settings.workers)
    files: dict[Path, None] = {}
    folder = None
    with working_in(settings.work), closing(made):
        for file in made:
            if isinstance(file, Shard):
                for failure in file.header.facts.get("new_failures", ()):
                    log.warning(failure)
                folder = folder or file.path.parent
                file = file.path
            files[file] = None
            yield file
        if not folder:
            raise ShardError("the input holds no shards")
        return [replace(origin(), files=tuple(files)).save(folder)]


def describe_rows(table: Table, known: Iterable[str] = ()) -> Facts:
    """The header facts of a shard of captures. `known` failures came from an earlier stage."""
    has_infrared = {"ir_path", "ir_error"} <= table.keys()
    failures = [
        f"{path}: {error}"
        for modality in (*MODALITIES, *[INFRARED] * has_infrared)
        for path, error in zip(table[f"{modality}_path"], table[f"{modality}_error"], strict=True)
        if path and error
    ]
    usable = {modality: table[f"{modality}_error"] == "" for modality in MODALITIES}
    if has_infrared:
        usable[INFRARED] = (table["ir_path"] != "") & (table["ir_error"] == "")
    facts: Facts = {
        "rows": length(table),
        "keys": table["key"].tolist(),
        "usable": {modality: int(rows.sum()) for modality, rows in usable.items()},
        "failures": failures,
        "new_failures": [failure for failure in failures if failure not in known],
    }
    if "landmarks" in table:
        unmarked = np.isnan(table["landmarks"]).any(axis=(1, 2))
        pictured = usable["rgb"] | usable.get(INFRARED, False)
        facts["colour_without_landmarks"] = int((unmarked & pictured).sum())
    return facts


def _complete(work: RowWork, rows: Table, reused: list[tuple[list[int], Table]]) -> Table:
    """Compute the rows that were not reused, and put all in the order of `rows`."""
    if not reused:
        return work.compute(rows)
    positions = [position for found, _ in reused for position in found]
    parts = [table for _, table in reused]
    if rest := sorted(set(range(length(rows))) - set(positions)):
        parts.append(work.compute(take(rows, rest)))
    return take(concatenate(parts), np.argsort(positions + rest))
