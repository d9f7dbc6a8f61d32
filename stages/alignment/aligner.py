"""Finds, follows and cuts faces, in rows of shards or in frames from a camera."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stages.alignment import VERSION
from stages.alignment.cutter import CropKind, Cutter
from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.core.table import Row, Table, from_rows, rows_of
from stages.errors import CaptureError
from stages.geometry.crop import CROP_SIZE
from stages.geometry.face import Face
from stages.geometry.frame import Frame
from stages.geometry.truncation import Limits
from stages.models.depth.finder import DepthFinder
from stages.models.detection.mounting import Mounting
from stages.models.detection.search import BEYOND_DOUBT, FaceSearch
from stages.models.pack import pack_file
from stages.models.runtime.device import choose_onnx_gpu
from stages.models.runtime.sessions import Session
from stages.settings import NO_PACK, Settings
from stages.shards.columns import frame_from_row
from stages.shards.file import Header
from stages.shards.provenance import Step

SURVEYED = 12
"""The most frames from which `survey` judges a camera."""

Errors = Mapping[str, str]


class Aligner:
    """The work of `align`, for one camera. The pack is opened only if a picture must be searched.

    `align` and `find` learn how the camera is turned, unless `rotate` says so. `compute` learns
    nothing, so that a row does not depend on those before it: `survey` goes first.

    A method that gives a row takes `errors`: why `rgb`, `depth` or `ir` is absent from the frame.
    """

    takes, gives = "frames", "crops"

    def __init__(
        self,
        crop: CropKind = "landmarks",
        size: int = CROP_SIZE,
        redetect: bool = False,
        settings: Settings | None = None,
        rotate: int | None = None,
    ) -> None:
        chosen = settings or Settings()
        self._cutter, self._redetect = Cutter(crop, size), redetect
        self._mounting, self._finder = Mounting(rotate), DepthFinder()
        self._has_pack = chosen.pack != NO_PACK
        self.gpu = gpu = choose_onnx_gpu(chosen.device)
        file: Lazy[Path] = Lazy(lambda: pack_file(chosen.pack, "detector"))
        self._weights = Lazy(lambda: file_sha256(file()))
        detector = Lazy(lambda: Session(file(), gpu))
        self._search = FaceSearch(detector if self._has_pack else None, self._finder)

    def survey(self, rows: Iterable[Row]) -> None:
        """Settle how the camera is turned, from as few of its first frames as will show it."""
        mounting, searched = self._mounting, 0
        for row in islice(rows, 0 if mounting.settled else SURVEYED):
            if self._supplied(row) is None and _rotate_in(row) is None:
                searched += 1
                with suppress(CaptureError):
                    mounting.learn(self._subject(frame_from_row(row)[0], mounting))
            if mounting.settled:
                break
        mounting.settle(searched)

    def step(self, given: Header) -> Step:
        usable, unmarked = given.facts["usable"], given.facts["colour_without_landmarks"]
        detects = usable["rgb"] or usable.get("ir") if self._redetect else unmarked
        weights = {"detector": self._weights()} if detects and self._has_pack else {}
        options = {
            "crop": self._cutter.kind,
            "size": self._cutter.size,
            "redetect": self._redetect,
            "detector": self._has_pack,
            "rotate": self._mounting.given,
            "rotation": self._mounting.rotation,
        }
        weights |= self._finder.weights() | self._cutter.weights()
        return Step("align", VERSION, options, weights)

    def compute(self, rows: Table) -> Table:
        return from_rows([self._align_row(row) for row in rows_of(rows)])

    def align(
        self, frame: Frame, errors: Errors | None = None, landmarks: ArrayLike | None = None
    ) -> dict[str, Any]:
        """The row of a frame's subject, or of the face at five landmarks (x, y) in its pixels.

        With no face there is still a row, whose errors say why.
        """
        row, faces = self._row(frame, errors or {}, self._mounting, landmarks)
        self._mounting.learn(faces)
        return row

    def find(self, frame: Frame) -> list[Face]:
        """Every face in one frame of a stream, the most prominent first.

        It leaves out the costly last resorts of `align`, since another frame will come.
        """
        return [] if frame.empty else self._mounting.watch(self._search.everyone, frame)

    def follow(self, frame: Frame, face: Face) -> Face | None:
        """Where a face of an earlier frame is now, by one small look; None if it is lost."""
        if frame.empty:
            return None
        found = self._search.follow(frame.turned(face.rotation), face.upright(frame))
        return found and found.as_given(frame, face.rotation)

    def cut(
        self, frame: Frame, face: Face, faces: Sequence[Face] = (), errors: Errors | None = None
    ) -> dict[str, Any]:
        """The row of one face. `faces` are all that the frame shows, with or without this one."""
        others = [other for other in faces if other is not face]
        return self._cutter.row(frame, face, others, errors or {})

    def _align_row(self, row: Row) -> dict[str, Any]:
        frame, errors = frame_from_row(row)
        mounting = self._mounting
        if mounting.given is None and _rotate_in(row) is not None:
            mounting = Mounting(_rotate_in(row))
        return self._row(frame, errors, mounting, self._supplied(row), tuple(row["depth_range"]))[0]

    def _row(
        self,
        frame: Frame,
        errors: Errors,
        mounting: Mounting,
        landmarks: ArrayLike | None,
        limits: Limits = (np.nan, np.nan),
    ) -> tuple[dict[str, Any], list[Face]]:
        """The subject's row, and the faces that were found."""
        try:
            face, *others = faces = self._subject(frame, mounting, landmarks)
        except CaptureError as error:
            return self._cutter.failed(frame, errors, str(error)), []
        row = self._cutter.row(frame, face, others, errors, limits)
        # A neck or a shoulder can pass the depth finder, but seldom the head check too.
        if face.depth_only and face.score < BEYOND_DOUBT and row["quality/face_shape"] < 0:
            return self._cutter.failed(frame, errors, self._not_found(frame, mounting)), []
        return row, faces

    def _supplied(self, row: Row) -> np.ndarray | None:
        usable = not self._redetect and np.isfinite(row["landmarks"]).all()
        return row["landmarks"] if usable else None

    def _subject(
        self, frame: Frame, mounting: Mounting, landmarks: ArrayLike | None = None
    ) -> list[Face]:
        """The subject's face, and then any others. Raises CaptureError if there is none."""
        if frame.empty:
            raise CaptureError("no face found")
        if landmarks is not None:
            return [Face.supplied(landmarks, frame)]
        faces = mounting.search(self._search.quick, frame, persist=True)
        faces = faces or mounting.search(self._search.thorough, frame, not mounting.settled)
        if not faces:
            raise CaptureError(self._not_found(frame, mounting))
        if not mounting.allows(faces[0]):
            raise CaptureError(
                f"the face is upright with `rotate={faces[0].rotation}`, not {mounting.given}"
            )
        return faces

    def _not_found(self, frame: Frame, mounting: Mounting) -> str:
        pictured = frame.rgb is not None or frame.ir is not None
        if pictured and not self._has_pack and frame.distances is None:
            return 'no face found: with `pack="none"`, a capture needs depth in mm or landmarks'
        if not pictured and not frame.metric:
            return "no face found: depth with no unit needs colour or landmarks"
        if mounting.given is not None:
            return f"no face found with `rotate={mounting.given}`"
        if pictured and self._has_pack:
            return "no face found"
        return "no face found in depth: check `depth_scale` and `fx`"


def _rotate_in(row: Row) -> int | None:
    """The rotation that `preprocess` was given, if any."""
    rotate = row.get("rotate", np.nan)
    return None if np.isnan(rotate) else int(rotate)
