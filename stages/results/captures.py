"""Reading the input of `evaluate`, so that runs never mix and no capture counts twice."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from stages.core.table import Table, concatenate
from stages.errors import ShardError
from stages.scoring.pairs import numbered
from stages.shards.file import SUFFIX, Shard
from stages.shards.lineage import originals
from stages.shards.sets import ShardSet, merge_sets
from stages.shards.stream import Stream

_UNUSED = ("key", "rgb_path")


def read_run(stream: Stream) -> tuple[ShardSet, Table]:
    """One run's set and, if it holds embeddings, its captures, each shard read as it arrives.

    Several sets of embeddings are one run if one model made them of different captures.
    """
    tables = {}
    for file in stream:
        if file.suffix == SUFFIX and (shard := Shard.open(file)).header.kind == "embeddings":
            tables[file] = originals(shard.read(lambda name: name not in _UNUSED))
    sets = stream.sets()
    source = merge_sets(sets)
    if source.shards and source.shards[0].header.kind == "scores":
        if len(sets) > 1 and not source.missing:
            raise ShardError(
                f"the input holds the scores of {len(sets)} runs, which are never pooled: "
                "evaluate each, or give them to compare, report or fuse-scores"
            )
        return source, {}
    source.require("embeddings")
    table = concatenate([tables[file] for file in source.files if file in tables])
    if len(sets) > 1:
        digests = [
            {one for file in each.files if file in tables for one in _contents(tables[file])}
            for each in sets
        ]
        _refuse_overlap(digests, table)
    return source, _with_distinct_ids(table, one_dataset="root" in source.dataset)


def usable(table: Table) -> np.ndarray:
    """The captures that have some modality. The others share a digest if their files are absent."""
    return (table["rgb_error"] == "") | (table["depth_error"] == "")


def _contents(table: Table) -> list[str]:
    return table["digest"][usable(table)].tolist()


def _refuse_overlap(digests: Sequence[set[str]], table: Table) -> None:
    times = Counter(one for each in digests for one in each)
    if shared := [one for one, count in times.items() if count > 1]:
        example = table["id"][table["digest"] == min(shared)][0]
        raise _mixed(f"sets that share {len(shared)} of their captures, such as {example}")


def _with_distinct_ids(table: Table, one_dataset: bool) -> Table:
    """Two datasets may each have a capture of one name. In one, that means two runs."""
    ids = table["id"].tolist()
    if len(set(ids)) == len(ids):
        return table
    names = ids if one_dataset else (table["id"] + "\n" + table["digest"])[usable(table)].tolist()
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        example = twice[0].partition("\n")[0]
        raise _mixed(f"{len(twice)} of its captures more than once, such as {example}")
    return table | {"id": numbered(ids)}


def _mixed(what: str) -> ShardError:
    return ShardError(
        f"the input holds {what}, and no capture may count twice: give the output of one run, "
        "or its set-*.json"
    )
