"""Progress, shown on a terminal only."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

# Piped stages share one terminal, so each keeps to a line of its own.
_LINES = ("preprocess", "align", "augment", "train", "extract")


def counting(files: Iterable[Path], stage: str) -> Iterator[Path]:
    """Pass files through, counting the captures in them."""
    if not sys.stderr.isatty() or stage not in _LINES:
        yield from files
        return
    from tqdm import tqdm

    from stages.shards.file import SUFFIX, Shard

    with tqdm(desc=stage, unit=" captures", position=_LINES.index(stage), leave=False) as bar:
        for file in files:
            bar.update(Shard.open(file).header.facts["rows"] if file.suffix == SUFFIX else 0)
            yield file
