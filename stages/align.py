"""`align`: frames become crops, with colour and depth cut by one transform."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.core.table import Row, Table, from_rows, rows_of
from stages.errors import CaptureError, UsageError
from stages.geometry.crop import CROP_SIZE, Crop, box_around, box_transform, landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.geometry.quality import MEASURES, measure_quality
from stages.geometry.truncation import Limits, face_limits
from stages.models.depth.finder import DepthFinder
from stages.models.depth.head_check import HeadCheck
from stages.models.detection.scrfd import Face
from stages.models.detection.search import faces_in_depth, find_faces
from stages.models.pack import pack_file
from stages.models.runtime.device import choose_onnx_gpu
from stages.models.runtime.sessions import Session
from stages.settings import Settings
from stages.shards.columns import MAX_CROP_DEPTH, crop_to_row, frame_from_row
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.runner import map_rows
from stages.shards.stream import Source, Stream

VERSION = 3
SIZE_LIMITS = (64, 640)
LEAST_LIGHT = 1.0

CropKind = Literal["landmarks", "box"]


def align(
    frames: Source,
    *,
    crop: CropKind = "landmarks",
    size: int = CROP_SIZE,
    redetect: bool = False,
    settings: Settings | None = None,
) -> Stream:
    """Find each capture's face and cut it out.

    Args:
        frames: The output of `preprocess`.
        crop: `landmarks` turns and scales the face to ArcFace's template; `box` cuts the
            detector's upright box, as Uppal et al. do. Both add a margin.
        size: The crop's side in pixels. A larger one shows the same region in more detail.
        redetect: Ignore the landmarks that the dataset supplies.
    """
    settings = settings or Settings()
    return map_rows(Aligner(crop, size, redetect, settings), frames, settings)


class Aligner:
    """The work of `align` on rows in memory. The pack is opened only if a face must be found."""

    takes, gives = "frames", "crops"

    def __init__(self, crop: CropKind, size: int, redetect: bool, settings: Settings) -> None:
        if not SIZE_LIMITS[0] <= size <= SIZE_LIMITS[1]:
            raise UsageError(f"--size must be from {SIZE_LIMITS[0]} to {SIZE_LIMITS[1]}")
        self._crop, self._size, self._redetect = crop, size, redetect
        gpu = choose_onnx_gpu(settings.device)
        file: Lazy[Path] = Lazy(lambda: pack_file(settings.pack, "detector"))
        self._weights = Lazy(lambda: file_sha256(file()))
        self._detector = Lazy(lambda: Session(file(), gpu))
        self._finder, self._head_check = DepthFinder(), HeadCheck()

    def step(self, given: Header) -> Step:
        facts = given.facts
        detects = facts["usable"]["rgb"] if self._redetect else facts["colour_without_landmarks"]
        options = {"crop": self._crop, "size": self._size, "redetect": self._redetect}
        weights = {"detector": self._weights()} if detects else {}
        weights |= self._finder.weights() | self._head_check.weights()
        return Step("align", VERSION, options, weights)

    def compute(self, rows: Table) -> Table:
        return from_rows([self._align(row) for row in rows_of(rows)])

    def _align(self, row: Row) -> dict[str, Any]:
        frame, errors = frame_from_row(row)
        crop, faces = None, []
        try:
            faces = self._faces(frame, row["landmarks"])
            crop, depth_error = self._cut(frame, faces[0], tuple(row["depth_range"]))
            errors["depth"] = errors["depth"] or depth_error
        except CaptureError as error:
            errors = {modality: reason or str(error) for modality, reason in errors.items()}
        depth_error, shape = self._head_check(frame, crop)
        if crop and depth_error:
            crop = replace(crop, depth=None) if crop.rgb is not None else None
            errors["depth"] = depth_error
        quality = measure_quality(crop) if crop else dict.fromkeys(MEASURES, np.nan)
        if quality["light"] < LEAST_LIGHT:
            errors["rgb"] = "the face is black in the colour image"
        return crop_to_row(crop, self._size) | {
            **{f"quality/{name}": value for name, value in quality.items()},
            "faces": len(faces),
            "face_score": faces[0].score if faces else np.nan,
            **shape,
            "rgb_error": errors["rgb"],
            "depth_error": errors["depth"],
        }

    def _faces(self, frame: Frame, supplied: np.ndarray) -> list[Face]:
        image = frame.depth if frame.rgb is None else frame.rgb
        if image is not None and not self._redetect and np.isfinite(supplied).all():
            middle = supplied.mean(axis=0)
            inside = (middle >= 0).all() and (middle < image.shape[1::-1]).all()
            spread = np.ptp(supplied, axis=0).max()
            if not inside or not 4 <= spread <= 2 * max(image.shape):
                raise CaptureError("the supplied landmarks mark no face in the image, in pixels")
            return [Face(box_around(supplied), supplied, np.nan)]
        if frame.rgb is not None:
            faces, hint = find_faces(self._detector(), self._finder, frame), ""
        elif frame.metric:
            faces, hint = (
                faces_in_depth(self._finder, frame),
                " in depth: check --depth-scale and --fx",
            )
        else:
            faces, hint = [], ": depth with no unit needs colour or landmarks"
        if not faces:
            raise CaptureError(f"no face found{hint}")
        return faces

    def _cut(self, frame: Frame, face: Face, limits: Limits) -> tuple[Crop, str]:
        """The crop, and why it has no depth if the frame had some."""
        if self._crop == "box":
            transform = box_transform(face.box, self._size)
        else:
            transform = landmark_transform(face.landmarks, self._size)
        error = ""
        if frame.depth is not None:
            distance = frame.distance_at(face.landmarks.mean(axis=0), face.side / 5)
            if distance is None:
                truncated = frame.metric and not np.isnan(limits[0])
                error = "no depth on the face" + (" after --truncate" if truncated else "")
            elif face_limits(distance)[1] > MAX_CROP_DEPTH:
                error = f"the face is {distance / 1000:.1f} m away: check --depth-scale"
            else:
                limits = face_limits(distance) if np.isnan(limits[0]) else limits
                limits = (limits[0], min(limits[1], MAX_CROP_DEPTH))
        usable = replace(frame, depth=None) if error else frame
        return cut_crop(usable, face.landmarks, transform, self._size, limits), error
