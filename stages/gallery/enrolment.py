"""From rows of embeddings to a gallery's templates, keeping only what helps."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from stages.core.table import VIDEO_COLUMN, Table, length
from stages.core.words import counted
from stages.errors import RgbdError, UsageError
from stages.gallery.model import Model
from stages.gallery.reasons import reason_for
from stages.gallery.search import DEPTH_CHECKED, Index
from stages.gallery.store import Gallery, Template, plain_name
from stages.gallery.vetting import disagreeing, namesakes
from stages.scoring.fitness import FIT, enrollable
from stages.scoring.probes import LIVE, depth_states
from stages.scoring.quality import measures_of

log = logging.getLogger(__name__)

FRAMES_KEPT = 6
FRONTAL_DEGREES = 20.0
_LISTED = 5


@dataclass(frozen=True)
class Enrolment:
    """What one call enrolled.

    Attributes:
        captures: How many were stored for each name.
        refused: Why each other capture was not, by its id. Of a video's good frames only the best
            are stored, and the rest are not listed.
        people: The number in the gallery now.
        lacking: By name, what would make a person easier to recognise.
    """

    captures: dict[str, int]
    refused: dict[str, str]
    people: int
    lacking: dict[str, list[str]] = field(default_factory=dict)

    def lines(self) -> list[str]:
        """The same as text."""
        captures, people = sum(self.captures.values()), len(self.captures)
        return [
            *(f"not enrolled: {line}" for line in _by_reason(self.refused)),
            *(f"{name}: {'; '.join(lacks)}" for name, lacks in self.lacking.items()),
            f"enrolled {counted(captures, 'capture')} of {counted(people, 'person')}; "
            f"the gallery holds {counted(self.people, 'person')}",
        ]


@dataclass(frozen=True)
class _Capture:
    """One capture that is fit to be enrolled: its templates, and why it has only depth, if so."""

    templates: list[Template]
    signal: float
    colour_fault: str

    @property
    def first(self) -> Template:
        return self.templates[0]


def enrol_rows(
    gallery: Gallery,
    tables: Iterable[tuple[Table, str]],
    model: Model,
    name: str | None,
    force: bool = False,
) -> Enrolment:
    """Add the rows that help, in one step. Each table comes with the work folder that holds it.

    With `force`, a face may be enrolled that another name has already.
    """
    if name is not None and not (isinstance(name, str) and plain_name(name)):
        raise UsageError("`name` must be text that is not empty")
    fit: dict[tuple[str, str], _Capture] = {}
    unfit: dict[str, str] = {}
    everyone = set()
    for rows, work in tables:
        for person, capture, found in _captures(rows, work, model, name):
            everyone.add(person)
            if isinstance(found, str):
                unfit[capture] = found
            else:
                fit.setdefault((person, found.first.capture), found)
    kept: list[_Capture] = []
    refused: dict[str, str] = {}

    def choose(stored: list[Template]) -> list[Template]:
        vetted, wrong = _vetted(list(fit.values()), stored, model, gallery.folder, force)
        kept[:] = _best_frames(vetted)
        refused.clear()
        refused.update(unfit | wrong)
        return [template for capture in kept for template in capture.templates]

    gallery.add(model, choose)
    if not kept:
        reasons = "; ".join(list(_by_reason(refused))[:_LISTED]) or "there are no captures"
        raise RgbdError(f"nobody was enrolled: {reasons}")
    people = defaultdict(list)
    for one in kept:
        people[one.first.name].append(one)
    for person in sorted(everyone - people.keys()):
        log.warning("%s is not enrolled by this run: every capture of theirs is refused", person)
    lacking = {person: lacks for person, own in people.items() if (lacks := _lacking(own))}
    counts = {person: len(own) for person, own in people.items()}
    return Enrolment(counts, refused, len(gallery.names()), lacking)


def _captures(
    rows: Table, work: str, model: Model, name: str | None
) -> Iterator[tuple[str, str, _Capture | str]]:
    """For each row: its person, its id, and either the capture or why it is unfit."""
    singles = model.samples(rows)
    channels, faults = enrollable(rows, singles)
    measures = {n: measures_of(rows, n, vectors) for n, vectors in model.embeddings(rows).items()}
    videos, checked = rows.get(VIDEO_COLUMN, np.full(length(rows), "")), depth_states(rows) == LIVE
    for row, fault in enumerate(faults.tolist()):
        capture, person = str(rows["id"][row]), plain_name(name or str(rows["subject"][row]))
        if not person:
            raise UsageError(f"{capture} has no subject: say who it is with `name`")
        if fault != FIT:
            yield person, capture, reason_for(fault, rows, row)
            continue
        digest, video = str(rows["digest"][row]), str(videos[row])
        blank = Template(person, digest, "", np.empty(0), work, id=capture, sample=video)
        used = {channel: one for channel, one in channels.items() if one.signal[row] > 0}
        templates = []
        for channel, samples in used.items():
            quality = {measure: float(values[row]) for measure, values in measures[channel].items()}
            known = {measure: value for measure, value in quality.items() if math.isfinite(value)}
            known[DEPTH_CHECKED] = float(checked[row])
            own = replace(blank, channel=channel, vector=samples.vectors[row], quality=known)
            templates.append(own)
        signal = sum(float(one.signal[row]) for one in used.values())
        lost = ""
        if used.keys() == {"depth"} and rows["rgb_path"][row]:
            lost = str(rows["rgb_error"][row]) or "the colour is too poor" * ("rgb" in singles)
        yield person, capture, _Capture(templates, signal, lost)


def _vetted(
    captures: list[_Capture], stored: list[Template], model: Model, folder: Path, force: bool
) -> tuple[list[_Capture], dict[str, str]]:
    """The captures that show their own person and nobody else's; and why each other is refused."""
    known = dict.fromkeys((one.name, one.capture) for one in stored)
    fresh = [one for one in captures if (one.first.name, one.first.capture) not in known]
    refused: dict[int, str] = {}

    def indexed() -> tuple[Index, np.ndarray]:
        index = Index(model, stored + [t for one in fresh for t in one.templates], folder)
        return index, np.arange(len(index.owners)) >= len(known)

    index, new = indexed()
    strays = np.flatnonzero(disagreeing(index, new)) - len(known)
    enrolled = {name for name, _ in known}
    for one in (fresh[row] for row in strays):
        name = one.first.name
        refused[id(one)] = (
            f"it does not match the face enrolled as {name!r}: if that is wrong, forget them first"
            if name in enrolled
            else f"it does not match the other captures of {name!r}"
        )
    if len(strays):
        fresh = [one for one in fresh if id(one) not in refused]
        index, new = indexed()
    if fresh and not force:
        for row, other in namesakes(index, new).items():
            refused[id(fresh[row - len(known)])] = (
                f"this face is enrolled as {index.names[other]!r}: forget that name if it is "
                "wrong, or force this one if they are twins"
            )
    reasons = {one.first.id: refused[id(one)] for one in captures if id(one) in refused}
    return [one for one in captures if id(one) not in refused], reasons


def _best_frames(captures: list[_Capture]) -> list[_Capture]:
    """All stills, and of each video its best frame and then those that add most to the others."""
    kept: list[_Capture] = []
    videos: dict[tuple[str, str], list[_Capture]] = defaultdict(list)
    for one in captures:
        (videos[one.first.name, one.first.sample] if one.first.sample else kept).append(one)
    for frames in videos.values():
        signals = np.array([one.signal for one in frames])
        novelty = np.ones(len(frames))
        for _ in range(min(FRAMES_KEPT, len(frames))):
            row = int(np.argmax(signals**3 * novelty))
            kept.append(frames[row])
            novelty = np.minimum(novelty, [_difference(frames[row], one) for one in frames])
            novelty[row] = -1
    return kept


def _difference(one: _Capture, other: _Capture) -> float:
    """From 0, for equal embeddings in all the channels that both have, to about 1."""
    vectors = {template.channel: template.vector for template in other.templates}
    cosines = [t.vector @ vectors[t.channel] for t in one.templates if t.channel in vectors]
    return max(1 - float(sum(cosines)) / max(len(cosines), 1), 0) ** 0.5


def _lacking(captures: list[_Capture]) -> list[str]:
    poses = [one.first.quality.get("pose", 0) for one in captures]
    faults = [one.colour_fault for one in captures]
    filmed = all(one.first.sample for one in captures)
    lacks = {
        f"only depth is enrolled: {faults[0]}": all(faults),
        "no frontal frame": filmed and min(poses) > FRONTAL_DEGREES,
        "no turned frame": filmed and len(poses) > 1 and max(poses) < FRONTAL_DEGREES / 2,
    }
    return [lack for lack, applies in lacks.items() if applies]


def _by_reason(refused: dict[str, str]) -> Iterator[str]:
    """A line for each reason, which names its first captures."""
    captures = defaultdict(list)
    for capture, reason in refused.items():
        captures[reason].append(capture)
    for reason, ids in captures.items():
        more = f" and {len(ids) - _LISTED} more" * (len(ids) > _LISTED)
        yield f"{', '.join(ids[:_LISTED])}{more}: {reason}"
