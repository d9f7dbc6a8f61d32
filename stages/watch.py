"""`watch`: follows every face in a stream, and decides once for each visit."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from stages.core.outputs import Output
from stages.core.table import Table
from stages.core.words import counted
from stages.errors import RgbdError, UsageError
from stages.formats.tree import NO_FILE
from stages.frames.depth_camera import Image, RawFrame
from stages.gallery.decisions import Policy
from stages.gallery.model import Model
from stages.geometry.camera import Camera
from stages.geometry.crop import TEMPLATE, TEMPLATE_MM_PER_PIXEL
from stages.geometry.face import Face
from stages.geometry.frame import Frame
from stages.models.detection.looks import is_dim
from stages.recogniser import Recogniser
from stages.scoring.fitness import DARK, GLARE
from stages.video.clock import FPS, Clock, Pause
from stages.video.events import Event
from stages.video.judge import Judge
from stages.video.pool import Glimpse
from stages.video.preview import PREVIEW, Label, previewing
from stages.video.sources import open_source
from stages.video.tracking import Tracker, View, thumbnail
from stages.video.visits import BRISK, NO_GALLERY, Sighting, Visits


class Watcher:
    """One camera's stream, watched for the people of a recogniser's gallery. It keeps no picture.

        watcher = Watcher(Recogniser("gallery", sensor=Sensor(fx=615)))
        for rgb, depth in frames:
            for event in watcher.push(rgb, depth):
                print(event.as_json())
        last_events = watcher.close()

    The policy's false accept rate holds for a whole visit. `fps` is the rate of frames that bring
    no time of their own.
    """

    def __init__(
        self, recogniser: Recogniser, policy: Policy | None = None, fps: float = FPS
    ) -> None:
        self._recogniser, self._clock = recogniser, Clock(fps)
        self._judge = Judge(recogniser.index(), policy or Policy())
        self._tracker, self._visits = Tracker(recogniser.aligner), Visits(self._judge)
        self._looked = self._paused = -math.inf
        self._poor_colour, self._stopped, self._frame_fault = True, False, ""
        self._load_models()

    def push(
        self, rgb: Image = None, depth: Image = None, ir: Image = None, time: float | None = None
    ) -> list[Event]:
        """Take a camera's next images, as `Recogniser` takes them, and return what has happened.

        Without a `time` in seconds, a frame takes 1 / `fps`, or as long as it was waited for.
        """
        if time is not None and not math.isfinite(time):
            raise UsageError(f"`time` must be a number of seconds, not {time}")
        moment = self._clock.next_frame() if time is None else float(time)
        events = list(self._see(self._recogniser.camera.take(rgb, depth, ir, moment)))
        self._clock.wait()
        return events

    def close(self) -> list[Event]:
        """End every visit, as the stream has ended, and return their last events."""
        return [*self._check_gallery(), *self._visits.end(everyone=True)]

    def watch(
        self,
        source: Path | str,
        *,
        follow: bool = False,
        preview: Path | str | None = None,
        overwrite: bool = False,
    ) -> Iterator[Event]:
        """The events of a recording, a folder of frames or `realsense[:SERIAL]`, to its end.

        Args:
            follow: Go on with the folder's new frames until `stop`.
            preview: Draw the stream into this MP4 file.
        """
        output = Output(preview, PREVIEW, overwrite=overwrite) if preview else None
        frames = open_source(source, self._recogniser.camera, self._clock, follow)
        with closing(frames), previewing(output) if output else nullcontext() as film:
            for frame in frames:
                if self._stopped:
                    self._stopped = False
                    break
                yield from self._pause(frame) if isinstance(frame, Pause) else self._see(frame)
                if film and isinstance(frame, RawFrame):
                    images = frame.frame(self._poor_colour)[0]
                    film.add(images, self.labels(images), frame.time)
            yield from self.close()

    def stop(self) -> None:
        """End `watch` as if its source had ended. A signal handler or a thread may call this."""
        self._stopped = True

    def labels(self, frame: Frame) -> list[Label]:
        """What to draw over the latest frame. Boxes follow their faces even between looks."""
        labels = []
        for visit in self._visits.open:
            if visit.present and (face := self._recogniser.aligner.follow(frame, visit.face)):
                why = visit.guided and (visit.guided.hint or visit.guided.code)
                text = visit.match or (why or "").replace("_", " ")
                labels.append(Label(face.box, text, bool(visit.match)))
        return labels

    def _see(self, raw: RawFrame) -> Iterator[Event]:
        visits = self._visits
        visits.frame, visits.time = visits.frame + 1, raw.time
        if raw.paths["depth"]:
            self._judge.expect_depth()
        if 0 <= raw.time - self._looked < visits.rest():
            return
        self._looked = raw.time
        yield from self._check_gallery()
        yield from visits.end()
        view = View(raw, infrared=self._poor_colour)
        present = [visit for visit in visits.open if visit.present]
        needs_depth = any(visit.gathers(raw.time) for visit in present)
        faces = self._tracker.faces(view, [visit.face for visit in present], needs_depth)
        glimpse = partial(self._glimpse, view, faces)
        visits.see([Sighting(f, thumbnail(view.picture, f), partial(glimpse, f)) for f in faces])
        if view.decoded:
            yield from self._note(*view.whole)
        yield from visits.decide()

    def _pause(self, pause: Pause) -> Iterator[Event]:
        self._visits.time = pause.time
        if pause.event:
            yield self._visits.event(pause.event, reason=pause.reason)
        if abs(pause.time - max(self._looked, self._paused)) > BRISK:
            self._paused = pause.time
            yield from self._check_gallery()
            yield from self._visits.end()
            yield from self._visits.decide()

    def _glimpse(self, view: View, faces: list[Face], face: Face) -> Glimpse:
        frame, errors = view.whole
        crop = self._recogniser.aligner.cut(frame, face, faces, errors)
        return self._judge.glimpse(*self._recogniser.embed(view.raw, [crop]), view.raw.time)

    def _note(self, frame: Frame, errors: dict[str, str]) -> Iterator[Event]:
        """Whether infrared is worth preparing, and what is newly wrong with the images."""
        hints = {visit.latest.refusal.hint for visit in self._visits.open}
        self._poor_colour = frame.rgb is None or is_dim(frame.rgb) or bool(hints & {DARK, GLARE})
        fault = "; ".join(
            f"{part}: {why}" for part, why in errors.items() if why not in ("", NO_FILE)
        )
        if fault and fault != self._frame_fault:
            yield self._visits.event("bad_frame", reason=fault)
        self._frame_fault = fault

    def _check_gallery(self) -> Iterator[Event]:
        judge = self._judge
        try:
            if (index := self._recogniser.index()) is judge.index and not judge.fault:
                return
            judge.use(index)
        except RgbdError as error:
            if not judge.fault:
                yield self._visits.event("gallery", code=NO_GALLERY, reason=str(error))
            judge.fault = str(error)
            return
        for visit in self._visits.open:
            visit.pool.test_again()
        reason = f"the gallery now holds {counted(len(index.names), 'person')}"
        yield self._visits.event("gallery", code="changed", reason=reason)

    def _load_models(self) -> None:
        """Judge a made-up picture, so that no visitor waits for a model, or finds the wrong one."""
        recogniser, distance = self._recogniser, 800
        rgb = np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8)
        depth = np.full(rgb.shape[:2], distance, np.uint16)
        frame = Frame(rgb, depth, Camera.centred(distance / TEMPLATE_MM_PER_PIXEL, 128, 128))
        face = Face.supplied(TEMPLATE, frame)
        raw = recogniser.camera.take(rgb, depth)

        def embed(shown: Frame) -> tuple[Table, Model]:
            return recogniser.embed(raw, [recogniser.aligner.cut(shown, face)])

        # The colour embedder compiles without the interpreter lock, while the rest is imported.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(embed, replace(frame, depth=None))
            recogniser.aligner.follow(frame, face)
            self._judge.glimpse(*embed(frame), 0.0)
