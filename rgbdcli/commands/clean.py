"""`rgbd clean`"""

from enum import StrEnum
from typing import Annotated

from typer import Option, echo

from rgbdcli import options
from stages.core.words import counted, printable
from stages.settings import WORK

EXAMPLE = "rgbd clean --stage preprocess --dry-run"


class Stage(StrEnum):
    """The stages that write into the work folder."""

    PREPROCESS = "preprocess"
    ALIGN = "align"
    AUGMENT = "augment"
    TRAIN = "train"
    EXTRACT = "extract"
    EVALUATE = "evaluate"
    FUSE_SCORES = "fuse-scores"
    IMPORT_SCORES = "import-scores"
    IMPORT_EMBEDDINGS = "import-embeddings"


def command(
    stage: Annotated[
        list[Stage] | None, Option(help="Also delete all that this stage wrote. Repeatable.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Delete every shard. Checkpoints need --stage train.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the files; delete nothing.")] = False,
    work: options.Work = WORK,
) -> None:
    """Free space in the work folder.

    Deletes half-written files, sets that a later run replaced, and shards that belong to no set.
    Files that rgbd did not write are never touched.
    """
    from stages.shards.clean import clean

    sizes = clean(work, stages=stage or (), everything=everything, dry_run=dry_run)
    for file in sizes if dry_run else ():
        echo(printable(str(file)))
    verb = "would delete" if dry_run else "deleted"
    echo(f"{verb} {counted(len(sizes), 'file')}, {sum(sizes.values()) / 1e6:.1f} MB")
