"""`rgbd forget`"""

from typing import Annotated

from typer import Argument, echo

from rgbdcli import galleries, options
from stages.core.words import printable
from stages.settings import WORK, Settings

EXAMPLE = "rgbd forget Ada --gallery g"


def command(
    name: Annotated[str, Argument(help="The person, as enrolled.")],
    gallery: galleries.Gallery = galleries.GALLERY,
    work: options.Work = WORK,
) -> None:
    """Erase a person from a gallery, and say where else they may still be."""
    from stages.forget import forget

    for line in forget(name, gallery, Settings(work=work)).lines():
        echo(printable(line))
