"""`enroll`: embeddings join a gallery."""

from pathlib import Path

from stages.gallery.enrolment import Enrolment, enrol_rows
from stages.gallery.model import Model
from stages.gallery.store import Gallery
from stages.shards.lineage import originals, work_folder_of
from stages.shards.stream import Source, Stream


def enroll(
    embeddings: Source, gallery: Path | str, *, name: str | None = None, force: bool = False
) -> Enrolment:
    """Add each capture that helps under its subject's name. Raises RgbdError if none does.

    Args:
        embeddings: The whole output of `extract`.
        gallery: The gallery's folder, which is made if need be.
        name: Enrol every capture under this name instead.
        force: Enrol a face even if another name has it already, as for twins.
    """
    source = Stream.of(embeddings).finish().require("embeddings")
    tables = ((originals(one.read()), str(work_folder_of(one.path))) for one in source.shards)
    return enrol_rows(Gallery(gallery), tables, Model.of(source.history[-1]), name, force)
