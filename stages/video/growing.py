"""The frames of a folder that another program is still writing."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic

import watchfiles

from stages.datasets.capture import Capture, Unreadable, attempt
from stages.datasets.folder import captures_in, is_depth_file
from stages.datasets.pairing import pair_names
from stages.errors import RgbdError
from stages.formats import images
from stages.formats.suffixes import READABLE, RECORDINGS, suffix_of
from stages.formats.tree import is_litter, walk
from stages.frames.depth_camera import DepthCamera, RawFrame
from stages.video.clock import Clock, Pause

log = logging.getLogger(__name__)

PATIENCE = 0.5
"""Seconds for which an unfinished frame holds back finished ones that follow it."""
GIVE_UP = 10.0
"""Seconds after which it is given up as soon as any frame follows it."""
LATE = 3.0
"""A reader that has fallen this many seconds behind the stream's own pace drops frames."""
ALONE_SECONDS, ALONE_FRAMES = 5.0, 10
"""After this many of both with no pair, the camera is taken to give one image only."""
_GATHER_MS, _STEP_MS = 50, 10
_DECODERS = {
    "rgb": images.decode_colour,
    "depth": images.decode_depth,
    "ir": images.decode_infrared,
}


def follow_folder(
    root: Path, camera: DepthCamera, clock: Clock
) -> Generator[RawFrame | Pause, None, None]:
    """The frames that a folder holds, and then each new one once its files are whole."""
    changes = watchfiles.watch(
        root,
        watch_filter=None,
        debounce=_GATHER_MS,
        step=_STEP_MS,
        rust_timeout=_GATHER_MS,
        yield_on_timeout=True,
    )
    with closing(changes):
        next(changes)  # Only this starts the watching, which must precede the listing.
        arrivals, identity = _Arrivals(root), root.stat().st_ino
        arrivals.add(root)
        due = drained = monotonic()
        for batch in changes:
            due, drained = max(due, drained), monotonic()
            if not root.is_dir() or root.stat().st_ino != identity:
                raise RgbdError(f"the folder {root} was removed")
            for change, path in batch:
                if change == watchfiles.Change.added:
                    arrivals.add(Path(path))
            for capture in arrivals.ready():
                time, due = clock.next_frame(), due + clock.period
                late = monotonic() - due > LATE
                yield Pause(time) if late else camera.take_capture(root, capture, time)
                clock.wait()
            yield Pause(clock.now())


class _Arrivals:
    """The files that have appeared and are not yet part of a frame that was given out."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._since: dict[str, float] = {}
        self._usual: set[str] = set()

    def add(self, path: Path) -> None:
        """Note a new file, or all that a new folder holds."""
        for file in [path / name for name in walk(path)] if path.is_dir() else [path]:
            name = file.relative_to(self._root)
            image = suffix_of(name.name) in READABLE and suffix_of(name.name) not in RECORDINGS
            if image and not any(map(is_litter, name.parts)):
                self._since.setdefault(name.as_posix(), monotonic())

    def ready(self) -> Iterator[Capture]:
        """The frames that need wait no longer, in order. One that was given up is unreadable."""
        self._since = {n: since for n, since in self._since.items() if (self._root / n).is_file()}
        pairing = pair_names(self._since, partial(is_depth_file, self._root))
        used = (name for one in pairing.captures for name in one.paths.values() if name)
        self._since = {name: self._since[name] for name in used}
        self._notice_lone_images(pairing.captures)
        held: list[tuple[Capture, str]] = []
        for listed in pairing.captures:
            (capture,) = captures_in(self._root, listed)
            fault = self._fault(capture)
            held.append((capture, fault))
            if not fault or (self._age(capture) > GIVE_UP and listed is not pairing.captures[-1]):
                if any(self._must_wait(*one) for one in held):
                    return
                yield from (self._given_out(*one) for one in held)
                held.clear()

    def _must_wait(self, capture: Capture, fault: str) -> bool:
        unfinished = fault or self._usual - _parts(capture)
        return bool(unfinished) and self._age(capture) < PATIENCE

    def _given_out(self, capture: Capture, fault: str) -> Capture:
        for name in capture.paths.values():
            self._since.pop(name, None)
        if fault:
            return replace(capture, format=Unreadable(tuple((part, fault) for part in _DECODERS)))
        self._usual = _parts(capture)
        return capture

    def _fault(self, capture: Capture) -> str:
        """Why a frame is unfinished, or ''. A file is whole if it can be decoded."""
        parts = _parts(capture)
        if not _is_pair(parts) and (_is_pair(self._usual) or parts != self._usual):
            return "its partner did not come"
        pictures = capture.pictures(capture.format.fetch(self._root, capture))
        for part in parts:
            picture = getattr(pictures, part)
            found = attempt(_DECODERS[part], picture) if isinstance(picture, bytes) else picture
            if isinstance(found, str):
                return found
        return ""

    def _notice_lone_images(self, captures: list[Capture]) -> None:
        if self._usual or len(captures) < ALONE_FRAMES or self._age(captures[0]) < ALONE_SECONDS:
            return
        parts = set().union(*map(_parts, captures))
        if not _is_pair(parts):
            self._usual = parts
            log.warning("%s gets no pairs, so its images are taken alone", self._root)

    def _age(self, capture: Capture) -> float:
        now = monotonic()
        return now - min(self._since.get(name, now) for name in capture.paths.values())


def _parts(capture: Capture) -> set[str]:
    return {part for part, name in capture.paths.items() if name}


def _is_pair(parts: set[str]) -> bool:
    return "depth" in parts and len(parts) > 1
