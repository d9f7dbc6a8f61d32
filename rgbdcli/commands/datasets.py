"""`rgbd datasets`"""

from typer import echo

from rgbdcli import options
from rgbdcli.console import printable
from stages.settings import DATA

EXAMPLE = "rgbd datasets --data /mnt/faces"


def command(data: options.Data = DATA) -> None:
    """List the datasets that can be read, and where to request each."""
    from stages.protocols.catalogue import dataset_lines

    echo("\n".join(map(printable, dataset_lines(data))))
