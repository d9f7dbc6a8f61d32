"""Finds, follows and cuts faces, in rows of shards or in frames from a camera."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stages.alignment import VERSION
from stages.alignment.cutter import NO_LIMITS, CropKind, Cutter
from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.core.table import Row, Table, from_rows, rows_of
from stages.errors import CaptureError, UsageError
from stages.geometry.crop import CROP_SIZE
from stages.geometry.face import Face
from stages.geometry.frame import Frame
from stages.geometry.truncation import Limits
from stages.models.depth.finder import DepthFinder
from stages.models.detection.search import FaceSearch
from stages.models.pack import pack_file
from stages.models.runtime.device import choose_onnx_gpu
from stages.models.runtime.sessions import Session
from stages.settings import Settings
from stages.shards.columns import frame_from_row
from stages.shards.file import Header
from stages.shards.provenance import Step

Errors = Mapping[str, str]


class Aligner:
    """The work of `align`. The pack is opened only if a face must be found in a picture.

    A method that gives a row takes `errors`: why `rgb`, `depth` or `ir` is absent from the frame.
    It also takes `limits`, between which depth is kept in place of a window around the face.
    """

    takes, gives = "frames", "crops"

    def __init__(
        self,
        crop: CropKind = "landmarks",
        size: int = CROP_SIZE,
        redetect: bool = False,
        settings: Settings | None = None,
    ) -> None:
        chosen = settings or Settings()
        self._cutter, self._redetect = Cutter(crop, size), redetect
        gpu = choose_onnx_gpu(chosen.device)
        file: Lazy[Path] = Lazy(lambda: pack_file(chosen.pack, "detector"))
        self._weights = Lazy(lambda: file_sha256(file()))
        self._finder = DepthFinder()
        self._search = FaceSearch(Lazy(lambda: Session(file(), gpu)), self._finder)

    def step(self, given: Header) -> Step:
        facts = given.facts
        detects = facts["usable"]["rgb"] if self._redetect else facts["colour_without_landmarks"]
        options = {"crop": self._cutter.kind, "size": self._cutter.size, "redetect": self._redetect}
        weights = {"detector": self._weights()} if detects or facts["usable"].get("ir") else {}
        return Step(
            "align", VERSION, options, weights | self._finder.weights() | self._cutter.weights()
        )

    def compute(self, rows: Table) -> Table:
        return from_rows([self._align_row(row) for row in rows_of(rows)])

    def align(
        self,
        frame: Frame,
        errors: Errors | None = None,
        landmarks: ArrayLike | None = None,
        limits: Limits = NO_LIMITS,
    ) -> dict[str, Any]:
        """The row of a frame's subject, or of the face at five landmarks (x, y) in its pixels.

        With no face there is still a row, whose errors say why.
        """
        try:
            faces = self._subject_first(frame, landmarks)
        except CaptureError as error:
            return self._cutter.failed(frame, errors or {}, str(error))
        return self.cut(frame, faces[0], faces, errors, limits)

    def find(self, frame: Frame) -> list[Face]:
        """Every face in one frame of a stream, the most prominent first.

        It leaves out the costly last resorts of `align`, since another frame will come.
        """
        return self._search.everyone(frame)

    def follow(self, frame: Frame, face: Face) -> Face | None:
        """Where a face of an earlier frame is now, by one small look; None if it is lost."""
        return self._search.follow(frame, face)

    def cut(
        self,
        frame: Frame,
        face: Face,
        faces: Sequence[Face] = (),
        errors: Errors | None = None,
        limits: Limits = NO_LIMITS,
    ) -> dict[str, Any]:
        """The row of one face. `faces` are all that the frame shows, with or without this one."""
        others = [other for other in faces if other is not face]
        return self._cutter.row(frame, face, others, errors or {}, limits)

    def _align_row(self, row: Row) -> dict[str, Any]:
        supplied = not self._redetect and np.isfinite(row["landmarks"]).all()
        landmarks = row["landmarks"] if supplied else None
        return self.align(*frame_from_row(row), landmarks, tuple(row["depth_range"]))

    def _subject_first(self, frame: Frame, landmarks: ArrayLike | None) -> list[Face]:
        if frame.empty:
            raise CaptureError("no face found")
        if landmarks is not None:
            points = np.asarray(landmarks, float)
            if points.shape != (5, 2):
                raise UsageError(f"`landmarks` must have the shape (5, 2), not {points.shape}")
            return [Face.supplied(points, frame)]
        if faces := self._search.subject(frame):
            return faces
        if frame.rgb is not None or frame.ir is not None:
            raise CaptureError("no face found")
        if frame.metric:
            raise CaptureError("no face found in depth: check `depth_scale` and `fx`")
        raise CaptureError("no face found: depth with no unit needs colour or landmarks")
