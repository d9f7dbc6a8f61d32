"""The default stages, chained."""

from pathlib import Path

from stages.align import align
from stages.extract import extract
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.shards.stream import Stream


def default_embeddings(
    dataset: str = "folder", root: Path | str | None = None, settings: Settings | None = None
) -> Stream:
    """`preprocess | align | extract` with default options, reusing what is up to date."""
    frames = preprocess(dataset, root, settings=settings)
    return extract(align(frames, settings=settings), settings=settings)
