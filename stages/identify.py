"""`identify`: embeddings are named after the people in a gallery, or found unknown."""

from pathlib import Path

from stages.core.table import concatenate
from stages.errors import ShardError
from stages.gallery.decisions import Decision, Policy, decide
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.scoring.probes import video_groups
from stages.shards.file import SUFFIX, Shard
from stages.shards.lineage import originals
from stages.shards.sets import require_kind
from stages.shards.stream import Source, Stream


def identify(
    embeddings: Source,
    gallery: Path | str | Index,
    policy: Policy | None = None,
    *,
    per_frame: bool = False,
) -> list[Decision]:
    """A decision for every capture or video, failed ones too.

    Args:
        embeddings: Output of `extract`.
        gallery: The gallery's folder, or its index.
        policy: When a match is accepted; by default, at a false accept rate of 1%.
        per_frame: Decide on each frame of a video by itself.
    """
    index = gallery if isinstance(gallery, Index) else Index.load(Gallery(gallery))
    model, tables = index.model, []
    for shard in (Shard.open(file) for file in Stream.of(embeddings) if file.suffix == SUFFIX):
        require_kind(shard.path, shard.header, "embeddings")
        model = model.merged_with(Model.of(shard.header.history[-1]), index.folder)
        tables.append(originals(shard.read()))
    if not tables:
        raise ShardError("the input holds no shards")
    rows = concatenate(tables)
    del tables
    return decide(index, rows, model, policy or Policy(), None if per_frame else video_groups(rows))
