"""The visits that are going on: which face is whose, and the one decision on each."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from stages.gallery.decisions import Decision
from stages.geometry.face import Face
from stages.scoring.fitness import TOO_FAR
from stages.video.events import Event, Kind
from stages.video.judge import CLEAR, Judge
from stages.video.pool import Glimpse, Pool
from stages.video.tracking import REACH, SPEED, difference, leap

BRISK, CALM = 0.09, 0.19
"""Seconds between looks: while something may be about to change, and while nothing is."""
ABSENCE = 1.0 + CALM / 2
"""A visit ends this long after its face was seen, which is up to a look before it went."""
CHANGE, RECHECK = 0.55, 1.0
"""A face is embedded again if its thumbnail differs by this, which falls to 0 in these seconds."""
STEP = 0.25
"""Someone who is waiting also is after this `leap`, as they may have come nearer."""
DOUBT, DOUBT_FRAMES = 3.0, 4
"""How much must speak against one person, within so many frames in a row, to begin a new visit."""
GATHERING, NO_GALLERY = "gathering", "no_gallery"
_NO_GALLERY = "the gallery cannot be used"


class Sighting(NamedTuple):
    """A face in the frame at hand. `glimpse` embeds it."""

    face: Face
    thumbnail: np.ndarray | None
    glimpse: Callable[[], Glimpse]


@dataclass(eq=False)
class Visit:
    """One person's stay before the camera.

    Attributes:
        seen: When their face last was. `present` says whether that was at the latest look.
        latest: The last glimpse of them, and `glimpsed` its place and thumbnail.
        doubts: How much each of the latest frames speaks for someone else having taken their place.
        outcome: That of the last test or, before any, of the last unsound glimpse.
    """

    track: int
    face: Face
    latest: Glimpse
    glimpsed: tuple[Face, np.ndarray | None]
    seen: float = 0.0
    present: bool = True
    doubts: tuple[float, ...] = ()
    pool: Pool = field(default_factory=Pool)
    outcome: Decision | None = None
    tested: bool = False
    guided: Event | None = None

    @property
    def match(self) -> str | None:
        """Who they were accepted as."""
        return self.outcome.match if self.outcome else None

    def rest(self, time: float) -> float:
        """The seconds for which it needs no look."""
        if not self.present:
            return BRISK
        if self.doubts:
            return 0.0
        if self.match or self.pool.clear or self.pool.approaching:
            return CALM
        if self.pool.hungry:
            # Far frames will be outweighed by near ones, so two are enough to start with.
            return BRISK if self.latest.refusal.hint == TOO_FAR and self.pool.kept[1:] else 0.0
        return BRISK if self.pool.growing(time) or self.pool.wavering else CALM

    def gathers(self, time: float) -> bool:
        """Whether its face is to be embedded at the next look, however it appears."""
        return self.rest(time) < CALM or (self.pool.approaching and not self.match)

    def wants(self, sighting: Sighting, time: float) -> bool:
        """Whether a face in its place could add to what is known, or be someone else."""
        (face, thumbnail), age = self.glimpsed, time - self.latest.time
        return (
            self.gathers(time)
            or leap(face, sighting.face) > (REACH if self.match else STEP)
            or difference(thumbnail, sighting.thumbnail) >= CHANGE * (1 - age / RECHECK)
        )


class Visits:
    """Keeps the open visits. Its events are stamped with `frame` and `time`."""

    def __init__(self, judge: Judge) -> None:
        self.open: list[Visit] = []
        self.frame, self.time = -1, 0.0
        self._judge, self._tracks = judge, itertools.count(1)

    def event(self, kind: Kind, **fields: Any) -> Event:
        """An event of this moment."""
        return Event(kind, max(self.frame, 0), self.time, **fields)

    def rest(self) -> float:
        """The seconds for which no frame need be looked at."""
        return min((visit.rest(self.time) for visit in self.open), default=BRISK)

    def see(self, sightings: list[Sighting]) -> None:
        """Give each face of a frame to its visit, or to a new one."""
        free = list(self.open)
        for sighting, placed in zip(sightings, self._by_place(sightings), strict=True):
            visit = placed if placed in free else None
            if not visit or visit.wants(sighting, self.time):
                visit = self._by_face(sighting, visit, free)
            visit.face, visit.seen, visit.present = sighting.face, self.time, True
            free = [other for other in free if other is not visit]
        for visit in free:
            visit.present, visit.doubts = False, ()

    def decide(self) -> Iterator[Event]:
        """Run the tests that are due, and guide those who are still waiting."""
        for visit in self.open:
            yield from self._test(visit, self.time)
            if visit.present and visit.seen == self.time and not visit.match:
                yield from self._guide(visit)

    def end(self, everyone: bool = False) -> Iterator[Event]:
        """End the visits whose faces have gone."""
        for visit in [v for v in self.open if everyone or abs(self.time - v.seen) > ABSENCE]:
            self.open.remove(visit)
            yield from self._test(visit, math.inf)
            if not visit.match:
                blank = Decision(visit.latest.refusal.id, None, code=NO_GALLERY)
                yield self._decision(visit, visit.outcome or replace(blank, reason=_NO_GALLERY))
            yield self.event("left", track=visit.track)

    def _by_place(self, sightings: list[Sighting]) -> list[Visit | None]:
        """For each face, the visit that was nearest to its place, if any could have got there."""
        pairs = sorted(
            (not visit.present, apart, number, visit.track, visit)
            for visit in self.open
            for number, one in enumerate(sightings)
            if (apart := leap(visit.face, one.face)) < REACH + SPEED * (self.time - visit.seen)
        )
        placed: list[Visit | None] = [None] * len(sightings)
        for _, _, number, _, visit in pairs:
            if not placed[number] and visit not in placed:
                placed[number] = visit
        return placed

    def _by_face(self, sighting: Sighting, placed: Visit | None, free: list[Visit]) -> Visit:
        """The visit whose person a face shows. A doubtful face adds nothing to the evidence."""
        glimpse = sighting.glimpse()
        like = {visit: self._judge.likeness(glimpse, visit.pool.shown) for visit in free}
        likeliest = max(like, key=like.__getitem__, default=None)
        needed = max(like[placed].evidence + DOUBT, CLEAR) if placed else CLEAR
        if likeliest and like[likeliest].evidence >= needed:
            visit = likeliest
        elif placed and sum(doubts := (*placed.doubts, like[placed].doubt)) < DOUBT:
            visit = placed
            if sum(doubts) > 0 and len(doubts) < DOUBT_FRAMES:
                visit.doubts = doubts
                return visit
        else:
            visit = Visit(next(self._tracks), sighting.face, glimpse, sighting[:2])
            self.open.append(visit)
        visit.latest, visit.glimpsed, visit.doubts = glimpse, sighting[:2], ()
        visit.pool.add(glimpse)
        if not (glimpse.sound or visit.tested):
            visit.outcome = glimpse.refusal
        return visit

    def _test(self, visit: Visit, time: float) -> Iterator[Event]:
        if not (visit.match or self._judge.fault) and (share := visit.pool.take_chance(time)):
            visit.outcome, visit.tested = self._judge.test(visit.pool.best, share), True
            if visit.match:
                yield self._decision(visit, visit.outcome)

    def _decision(self, visit: Visit, decision: Decision) -> Event:
        return self.event("decision", track=visit.track, decision=decision)

    def _guide(self, visit: Visit) -> Iterator[Event]:
        """Where they are and why they wait: at each change of that reason, or else each look."""
        latest, last = visit.latest.refusal, visit.guided
        code, reason = self._why_waiting(visit)
        same = last and (last.code, last.hint) == (code, latest.hint)
        if not (last and same and abs(self.time - last.time) < CALM):
            where = {"box": visit.face.box.round(1).tolist(), "distance_mm": latest.distance_mm}
            why = {"code": code, "reason": reason, "hint": latest.hint}
            visit.guided = self.event("guidance", track=visit.track, **why, **where)
            yield visit.guided

    def _why_waiting(self, visit: Visit) -> tuple[str | None, str | None]:
        if self._judge.fault:
            return NO_GALLERY, _NO_GALLERY
        if not visit.latest.sound:
            return visit.latest.refusal.code, visit.latest.refusal.reason
        if visit.tested and visit.outcome and not visit.pool.growing(self.time):
            return visit.outcome.code, visit.outcome.reason
        return GATHERING, "more frames are needed"
