"""Enrolling and identifying one capture at a time, from files or straight from a camera."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from stages.alignment.aligner import Aligner
from stages.alignment.cutter import CropKind
from stages.core.table import QUALITY, VIDEO_COLUMN, Row, Table, concatenate, from_rows
from stages.datasets.capture import Sensor
from stages.datasets.recordings import is_recording
from stages.extraction.choice import choose_extractor, crop_for
from stages.frames.depth_camera import DepthCamera, Image, RawFrame
from stages.gallery.decisions import Decision, Policy, decide
from stages.gallery.enrolment import Enrolment, enrol_rows
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.geometry.registration import Calibration
from stages.scoring.probes import video_groups
from stages.settings import Settings
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.runner import describe_rows


class Recogniser:
    """The default stages and a gallery, kept loaded for one camera. Only the gallery is written.

        faces = Recogniser("gallery", sensor=Sensor(fx=615))
        faces.enroll("Ada", "ada.png", "ada_depth.png")
        faces.identify(rgb, depth).match  # "Ada", or None

    An image is a file, or an array: colour as uint8 RGB, depth as uint16 mm or float metres, and
    infrared as uint8 or uint16. Any may be None, and a recording may stand for all. `landmarks` are
    the eyes, the nose and the corners of the mouth, as five (x, y) in the colour picture.
    The other arguments are those of `preprocess`, `align` and `extract`.
    """

    def __init__(
        self,
        gallery: Path | str,
        *,
        sensor: Sensor | None = None,
        calibration: Calibration | Path | str | None = None,
        registered: bool = False,
        rotate: int | None = None,
        model: str | Path = "default",
        depth_model: str | Path | None = None,
        settings: Settings | None = None,
    ) -> None:
        settings = replace(settings or Settings(), one_at_a_time=True)
        self.gallery = Gallery(gallery)
        self.camera = DepthCamera(sensor, calibration, registered)
        self._extractor = choose_extractor(model, depth_model, settings)
        crop = cast(CropKind, crop_for(self._extractor))
        self._history = (Step("align", 0, {"crop": crop}),)
        self.aligner = Aligner(crop, settings=settings, rotate=rotate)
        self._loaded: tuple[str, Index] | None = None

    def enroll(
        self,
        name: str,
        rgb: Image = None,
        depth: Image = None,
        *,
        ir: Image = None,
        landmarks: ArrayLike | None = None,
        force: bool = False,
    ) -> Enrolment:
        """Add a capture of a person. Raises RgbdError, with the reason, if it is refused."""
        rows, model = self._rows(rgb, depth, ir, landmarks, digests=True)
        return enrol_rows(self.gallery, [(rows, "")], model, name, force)

    def identify(
        self,
        rgb: Image = None,
        depth: Image = None,
        policy: Policy | None = None,
        *,
        ir: Image = None,
        landmarks: ArrayLike | None = None,
    ) -> Decision:
        """Who is in a capture, by the gallery as it is now."""
        index = self.index()
        rows, model = self._rows(rgb, depth, ir, landmarks)
        return decide(index, rows, model, policy or Policy(), video_groups(rows))[0]

    def index(self) -> Index:
        """The gallery as it is now. It is read again only if it has changed."""
        revision = self.gallery.revision()
        if not self._loaded or self._loaded[0] != revision:
            self._loaded = revision, Index.load(self.gallery)
        return self._loaded[1]

    def embed(self, raw: RawFrame, crops: Sequence[Row]) -> tuple[Table, Model]:
        """Rows of embeddings, with their quality and no pictures, of faces cut from one frame."""
        paths = {f"{modality}_path": path for modality, path in raw.paths.items()}
        labels = {"id": raw.capture.id or next(filter(None, paths.values())), "subject": ""}
        rows = from_rows([{**crop, **paths, **labels, "key": "", "digest": ""} for crop in crops])
        step = self._extractor.step(Header("crops", "", self._history, "", describe_rows(rows)))
        kept = {n: column for n, column in rows.items() if column.ndim == 1 or QUALITY in n}
        return kept | self._extractor.compute(rows), Model.of(step)

    def _rows(
        self,
        rgb: Image,
        depth: Image,
        ir: Image,
        landmarks: ArrayLike | None,
        digests: bool = False,
    ) -> tuple[Table, Model]:
        """The row of a capture, or the rows of a recording."""
        files = {str(image) for image in (rgb, depth, ir) if isinstance(image, str | Path)}
        video = files.pop() if len(files) == 1 and is_recording(next(iter(files))) else ""
        tables, model = [], None
        for raw in self.camera.play(video) if video else [self.camera.take(rgb, depth, ir)]:
            rows, own = self.embed(raw, [self.aligner.align(*raw.frame(), landmarks)])
            model = own.merged_with(model or own, self.gallery.folder)
            digest = raw.digest() if digests else ""
            tables.append(rows | {"digest": np.array([digest]), VIDEO_COLUMN: np.array([video])})
        assert model, "a recording with no frames is refused when it is opened"
        return concatenate(tables), model
