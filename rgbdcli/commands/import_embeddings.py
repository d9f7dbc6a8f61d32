"""`rgbd import-embeddings`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from rgbdcli import options
from stages.settings import WORK, Settings

PIPED = True
EXAMPLE = "rgbd import-embeddings mine.npy --manifest captures.csv --channel mine | rgbd evaluate"


def command(
    context: Context,
    vectors: Annotated[Path, Argument(help="A .npy file with one vector for each capture.")],
    manifest: Annotated[
        Path, Option(help="A CSV file with each vector's id and subject, and any role or labels.")
    ],
    channel: Annotated[str, Option(help="The name under which scores are shown.")] = "embedding",
    work: options.Work = WORK,
) -> None:
    """Start a pipe from another system's vectors."""
    from stages.import_embeddings import import_embeddings

    context.obj.send(import_embeddings(vectors, manifest, channel, settings=Settings(work=work)))
