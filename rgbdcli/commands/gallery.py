"""`rgbd gallery`"""

import json
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from rgbdcli import galleries, options
from stages.core.outputs import Output, OutputKind, json_with
from stages.core.words import counted, printable

if TYPE_CHECKING:
    from stages.gallery.upkeep import Listing

EXAMPLE = """rgbd gallery list --gallery g
rgbd gallery rename Ada "Ada Lovelace" --gallery g
rgbd gallery merge visitors --gallery g"""
LISTING = OutputKind("a gallery's listing", json_with("people", "look_alikes"), private=True)
_MEASURES = ("light", "pose", "distance")

Name = Annotated[str, Argument(help="The person, as enrolled.")]


def command() -> None:
    """Look after a gallery. To erase a person, see rgbd forget."""


def list_people(
    gallery: galleries.Gallery = galleries.GALLERY,
    json_file: options.Json = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show each person's captures, and the names whose faces match each other."""
    from stages.gallery.upkeep import list_gallery

    output = Output(json_file, LISTING, overwrite=overwrite) if json_file else None
    if output:
        output.remove_stale()
    listing = list_gallery(gallery)
    if output:
        output.write(json.dumps(asdict(listing), indent=2) + "\n")
    echo("\n".join(_lines(listing)))


def rename(
    name: Name,
    new_name: Annotated[str, Argument(help="What to call them.")],
    gallery: galleries.Gallery = galleries.GALLERY,
    force: Annotated[
        bool, Option("--force", help="If the new name is enrolled too, make the two one person.")
    ] = False,
) -> None:
    """Give a person another name."""
    from stages.gallery.store import Gallery

    Gallery(gallery).rename(name, new_name, force=force)
    echo(printable(f"renamed {name} to {new_name}"))


def remove(
    name: Name,
    capture: Annotated[str, Argument(help="Its id or digest, as rgbd gallery list shows it.")],
    gallery: galleries.Gallery = galleries.GALLERY,
) -> None:
    """Erase one of a person's captures."""
    from stages.gallery.upkeep import remove_capture

    left = remove_capture(name, capture, gallery)
    state = f"has {counted(left, 'capture')} left" if left else "is no longer enrolled"
    echo(printable(f"erased {capture}; {name} {state}"))


def merge(
    other: Annotated[Path, Argument(help="The gallery to copy from, which stays as it is.")],
    gallery: galleries.Gallery = galleries.GALLERY,
    force: Annotated[
        bool, Option("--force", help="Allow one face under two names, and two faces under one.")
    ] = False,
) -> None:
    """Copy the people of another gallery into this one."""
    from stages.gallery import upkeep

    added = upkeep.merge(other, gallery, force=force)
    captures = sum(len(member.captures) for member in added)
    echo(f"added {counted(captures, 'capture')} of {counted(len(added), 'person')}")


SUBCOMMANDS = {"list": list_people, "rename": rename, "remove": remove, "merge": merge}


def _lines(listing: "Listing") -> Iterator[str]:
    from stages.gallery.upkeep import SHORT_DIGEST
    from stages.results.text import columns

    rows = [["name", "capture", "digest", "channels", *_MEASURES]]
    for member in listing.people:
        for one in member.captures:
            labels = member.name, one.id or "-", one.digest[:SHORT_DIGEST], "+".join(one.quality)
            known = ChainMap(*one.quality.values())
            measures = (f"{known[m]:.0f}" if m in known else "-" for m in _MEASURES)
            rows.append([*map(printable, labels), *measures])
    yield from columns(rows)
    yield f"{counted(len(listing.people), 'person')}, {counted(len(rows) - 1, 'capture')}"
    for pair in listing.look_alikes:
        yield printable("{} and {} look alike: score {:.3f}".format(*pair.names, pair.score))
