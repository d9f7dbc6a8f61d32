"""Progress, and what a stage made. Both are shown on a terminal only."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from stages.core.words import counted
from stages.shards.file import SUFFIX, Shard
from stages.shards.sets import CHECKPOINT_SUFFIX, ShardSet

# Piped stages share one terminal, so each keeps to a line of its own.
_LINES = ("preprocess", "align", "augment", "train", "extract")
_NEXT_STAGE = {"frames": "align", "crops": "extract", "embeddings": "evaluate"}


def counting(files: Iterable[Path], stage: str) -> Iterator[Path]:
    """Pass files through, counting the captures in them."""
    if not sys.stderr.isatty() or stage not in _LINES:
        yield from files
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread, as a stage may fork.
    with tqdm(desc=stage, unit=" captures", position=_LINES.index(stage), leave=False) as bar:
        for file in files:
            bar.update(Shard.open(file).header.facts["rows"] if file.suffix == SUFFIX else 0)
            yield file


def made_lines(made: ShardSet, stage: str) -> Iterator[str]:
    """What a set holds, and how to go on with it. Scores need no such lines."""
    kind = made.shards[0].header.kind if made.shards else ""
    if kind not in _NEXT_STAGE:
        return
    facts = [shard.header.facts for shard in made.shards]
    line = f"{kind} of {counted(sum(one['rows'] for one in facts), 'capture')}"
    if checkpoints := sum(file.suffix == CHECKPOINT_SUFFIX for file in made.files):
        line += f", and {counted(checkpoints, 'checkpoint')}"
    if failures := {failure for one in facts for failure in one.get("failures", ())}:
        line += f"; {counted(len(failures), 'file')} could not be used"
    yield line
    yield (
        f"To go on, add `| rgbd {_NEXT_STAGE[kind]}` or `| rgbd inspect` to the line. "
        f"The work of {stage} is kept."
    )
