"""`rgbd protocols`"""

from typing import Annotated

from typer import Argument, echo

EXAMPLE = "rgbd protocols disjoint > my.yaml"


def command(
    name: Annotated[
        str | None, Argument(help="Check this protocol, and print its YAML.", show_default=False)
    ] = None,
) -> None:
    """List the protocols, or print one to start your own from."""
    from stages.protocols.catalogue import protocol_lines
    from stages.protocols.splits import load_protocol

    if name:
        echo(load_protocol(name).path.read_bytes(), nl=False)
    else:
        echo("\n".join(protocol_lines()))
