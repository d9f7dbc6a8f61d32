"""Looking after a gallery: what it holds, removing a capture, and taking in another gallery."""

import itertools
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np

from stages.core.words import counted
from stages.errors import RgbdError, UsageError
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery, Template, plain_name
from stages.gallery.vetting import disagreeing, namesakes

SHORT_DIGEST = 8
_LISTED = 5


@dataclass(frozen=True)
class Enrolled:
    """One capture in a gallery. Only its digest and channels are known if format 1 stored it.

    Attributes:
        quality: The measures of its quality, in each channel that is enrolled.
    """

    id: str
    digest: str
    video: str
    quality: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Member:
    """An enrolled person."""

    name: str
    captures: list[Enrolled]


@dataclass(frozen=True)
class LookAlike:
    """Two names whose faces match each other."""

    names: tuple[str, str]
    score: float


@dataclass(frozen=True)
class Listing:
    """What a gallery holds, without its embeddings."""

    model: Model
    people: list[Member]
    look_alikes: list[LookAlike]


def list_gallery(gallery: Path | str) -> Listing:
    """Everyone who is enrolled, in order of name."""
    model, templates = Gallery(gallery).read()
    pairs = Index(model, templates, Path(gallery)).look_alikes()
    return Listing(model, _members(templates), [LookAlike((a, b), score) for a, b, score in pairs])


def remove_capture(name: str, capture: str, gallery: Path | str) -> int:
    """Erase one of a person's captures, by its id or digest. Returns how many they have left."""
    store = Gallery(gallery)
    if not (own := _captures([one for one in store.read()[1] if one.name == plain_name(name)])):
        raise RgbdError(f"{name!r} is not enrolled in {gallery}")
    meant = [
        one.digest
        for one in own
        if capture and capture in (one.id, one.digest, one.digest[:SHORT_DIGEST])
    ]
    if len(meant) != 1:
        raise RgbdError(
            f"{name!r} has {counted(len(meant), 'capture')} called {capture!r}: "
            "give a digest that rgbd gallery list shows"
        )
    store.remove(name, meant[0])
    return len(own) - 1


def merge(other: Path | str, gallery: Path | str, *, force: bool = False) -> list[Member]:
    """Copy another gallery's captures into this one, all or none, and return the new ones.

    Without `force` it refuses to put one face under two names, or two faces under one.
    """
    source, store = Gallery(other), Gallery(gallery)
    if source.folder.resolve() == store.folder.resolve():
        raise UsageError(f"{other} is the gallery itself: name the one to add to with `gallery`")
    model, incoming = source.read()
    new: list[Template] = []

    def choose(stored: list[Template]) -> list[Template]:
        known = {(one.name, one.capture, one.channel) for one in stored}
        new[:] = [one for one in incoming if (one.name, one.capture, one.channel) not in known]
        checked = stored and new and not force
        if checked and (conflicts := _conflicts(model, stored, new, store.folder)):
            raise RgbdError(
                f"nothing was merged from {other}, as {'; '.join(conflicts[:_LISTED])}"
                f"{'; and more' * (len(conflicts) > _LISTED)}: rename or forget one of each, "
                "or give `force=True`"
            )
        return new

    store.add(model, choose)
    return _members(new)


def _conflicts(
    model: Model, stored: list[Template], new: list[Template], folder: Path
) -> list[str]:
    """Where the galleries disagree about who is who, by the checks of `enroll`."""
    index, ours = Index(model, stored + new, folder), {one.name for one in stored}
    keys = index.keys
    theirs = np.arange(len(keys)) >= len({(one.name, one.capture) for one in stored})
    strays = {keys[row][0] for row in np.flatnonzero(disagreeing(index, theirs))}
    claims = namesakes(index, theirs)
    twins = {(keys[row][0], index.names[other]) for row, other in claims.items()}
    return [
        *(f"its {name!r} does not match this one's" for name in sorted(strays & ours)),
        *(
            f"its {name!r} has the face of {other!r}"
            for name, other in sorted(twins)
            if other in ours
        ),
    ]


def _members(templates: list[Template]) -> list[Member]:
    people = itertools.groupby(templates, attrgetter("name"))
    return [Member(name, _captures(list(own))) for name, own in people]


def _captures(templates: list[Template]) -> list[Enrolled]:
    """From one person's templates, which are in order of capture."""
    captures = []
    for digest, group in itertools.groupby(templates, attrgetter("capture")):
        own = list(group)
        quality = {one.channel: one.quality for one in own}
        captures.append(Enrolled(own[0].id, digest, own[0].sample, quality))
    return sorted(captures, key=attrgetter("id"))
