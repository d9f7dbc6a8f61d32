"""`identify`: embeddings are named after the people in a gallery, or found unknown."""

from pathlib import Path

from stages.errors import ShardError
from stages.gallery.decisions import Decision, Policy, decide
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.shards.file import SUFFIX, Shard
from stages.shards.lineage import originals
from stages.shards.sets import require_kind
from stages.shards.stream import Source, Stream


def identify(
    embeddings: Source, gallery: Path | str, policy: Policy | None = None
) -> list[Decision]:
    """A decision for every capture, failed ones too.

    Args:
        embeddings: Output of `extract`.
        gallery: The gallery's folder.
        policy: When a match is accepted; by default, at a false accept rate of 1%.
    """
    index, policy = Index(Gallery(gallery)), policy or Policy()
    decisions = []
    for shard in (Shard.open(file) for file in Stream.of(embeddings) if file.suffix == SUFFIX):
        require_kind(shard.path, shard.header, "embeddings")
        model = Model.of(shard.header.history[-1])
        decisions += decide(index, originals(shard.read()), model, policy)
    if not decisions:
        raise ShardError("the input holds no shards")
    return decisions
