"""Sets that hold more than their stage made: checkpoints, or the shards of an earlier stage."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stages.shards.stream import Production


def with_companions(files: Sequence[Path], production: Production) -> Production:
    """`production`, with `files` at the head of its set. The caller has yielded those already."""
    (made,) = yield from production
    assert made.manifest
    whole = replace(made, files=(*files, *made.files)).save(made.manifest.parent)
    made.manifest.unlink(missing_ok=True)
    return [whole]
