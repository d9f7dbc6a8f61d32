"""From rows of embeddings to a gallery's templates."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stages.core.table import Table
from stages.errors import RgbdError, UsageError
from stages.gallery.model import FLAT, Model, depth_faults, failure
from stages.gallery.store import Gallery, Template, plain_name
from stages.scoring.correlation import unit_vectors

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Enrolment:
    """What one call enrolled.

    Attributes:
        captures: How many were stored for each name.
        refused: Why each other capture was not, by its id.
        people: The number in the gallery now.
    """

    captures: dict[str, int]
    refused: dict[str, str]
    people: int

    def lines(self) -> list[str]:
        """The same as text."""
        counts = f"{sum(self.captures.values())} captures of {len(self.captures)} people"
        refused = [f"not enrolled: {capture}: {why}" for capture, why in self.refused.items()]
        return [*refused, f"enrolled {counts}; the gallery holds {self.people} people"]


def enrol_rows(
    gallery: Gallery, tables: Iterable[tuple[Table, str]], model: Model, name: str | None
) -> Enrolment:
    """Add every usable row in one step. Each table comes with the work folder that holds it."""
    if name is not None and not plain_name(name):
        raise UsageError("--name is empty")
    templates: list[Template] = []
    captures: dict[str, int] = {}
    refused: dict[str, str] = {}
    everyone = set()
    for rows, work in tables:
        channels = {n: unit_vectors(v, model.score) for n, v in model.embeddings(rows).items()}
        for row, fault in enumerate(depth_faults(rows)):
            capture, person = str(rows["id"][row]), plain_name(name or rows["subject"][row])
            if not person:
                raise UsageError(f"{capture} has no subject: say who it is with --name")
            everyone.add(person)
            usable = {n: v[row] for n, v in channels.items() if not np.isnan(v[row, 0])}
            if fault:
                usable.pop("depth", None)
            if fault == FLAT or not usable:
                refused[capture] = FLAT if fault == FLAT else failure(rows, row) or fault
                continue
            if fault:
                log.warning("%s is enrolled without depth, since %s", capture, fault)
            content = str(rows["digest"][row])
            templates += [Template(person, content, *channel, work) for channel in usable.items()]
            captures[person] = captures.get(person, 0) + 1
    if not templates:
        reasons = (f"{capture}: {why}" for capture, why in refused.items())
        raise RgbdError(f"nobody was enrolled: {next(reasons, 'there are no captures')}")
    gallery.add(model, templates)
    for person in sorted(everyone - captures.keys()):
        log.warning("%s is not enrolled by this run: no capture of theirs is usable", person)
    return Enrolment(captures, refused, len(gallery.names()))
