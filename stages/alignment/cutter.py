"""Cuts a face that has been found to a row of crops, with its quality and its errors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from stages.errors import UsageError, require_choice
from stages.geometry import warp
from stages.geometry.crop import Crop, box_transform, landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.exposure import LEAST_LIGHT
from stages.geometry.face import Face
from stages.geometry.frame import Frame
from stages.geometry.quality import MEASURES, NOT_PLACED, measure_placement, measure_quality
from stages.geometry.truncation import Limits, face_limits
from stages.models.depth.head_check import HeadCheck
from stages.shards.columns import MAX_CROP_DEPTH, crop_to_row

SIZE_LIMITS = (64, 640)

CropKind = Literal["landmarks", "box"]


class Cutter:
    """Makes rows of one kind and size of crop."""

    def __init__(self, kind: CropKind, size: int) -> None:
        require_choice("crop", kind, get_args(CropKind))
        if not SIZE_LIMITS[0] <= size <= SIZE_LIMITS[1]:
            raise UsageError(f"`size` must be from {SIZE_LIMITS[0]} to {SIZE_LIMITS[1]}")
        self.kind, self.size = kind, size
        self._head_check = HeadCheck()

    def weights(self) -> dict[str, str]:
        """The SHA-256 of each model that checks the crops."""
        return self._head_check.weights()

    def row(
        self,
        frame: Frame,
        face: Face,
        others: list[Face],
        errors: Mapping[str, str],
        limits: Limits = (np.nan, np.nan),
    ) -> dict[str, Any]:
        """The row of a face, beside which the frame shows `others`.

        Depth is kept between `limits`, or by default in a window around the face.
        """
        reasons = _reasons(frame, errors)
        upright = frame.turned(face.rotation)
        crop, depth_error = self._cut(upright, face.upright(frame), limits)
        checked = self._head_check.check(upright, crop)
        reasons["depth"] = reasons["depth"] or checked.error or depth_error
        crop = replace(crop, depth=None) if checked.error else crop
        quality = measure_quality(crop) | measure_placement(frame, face, others)
        if quality["light"] < LEAST_LIGHT:
            reasons["rgb"] = "the face is black in the colour image"
        if face.rotation:
            transform = warp.compose(frame.turning(face.rotation), crop.transform)
            crop = replace(crop, transform=transform, camera=frame.camera)
        crop = crop.with_height_map(checked.height_map)
        return self._columns(crop, quality, reasons) | checked.quality

    def failed(self, frame: Frame, errors: Mapping[str, str], reason: str) -> dict[str, Any]:
        """The row of a frame in which, for this reason, there is no face to cut."""
        checked = self._head_check.check(frame, None)
        reasons = {name: known or reason for name, known in _reasons(frame, errors).items()}
        reasons["depth"] = checked.error or reasons["depth"]
        quality = dict.fromkeys(MEASURES, np.nan) | NOT_PLACED
        return self._columns(None, quality, reasons) | checked.quality

    def _columns(
        self, crop: Crop | None, quality: Mapping[str, Any], reasons: Mapping[str, str]
    ) -> dict[str, Any]:
        return crop_to_row(crop, self.size, infrared="ir" in reasons) | {
            **{f"quality/{name}": value for name, value in quality.items()},
            **{f"{name}_error": reason for name, reason in reasons.items()},
            "faces": int(quality["faces"]),
            "face_score": quality["face_score"],
        }

    def _cut(self, frame: Frame, face: Face, limits: Limits) -> tuple[Crop, str]:
        """The crop, and why it has no depth if the frame had some."""
        if self.kind == "box":
            transform = box_transform(face.box, self.size)
        else:
            transform = landmark_transform(face.landmarks, self.size)
        error = ""
        if frame.depth is not None:
            distance = frame.distance_at(face.landmarks.mean(axis=0), face.side / 5)
            if distance is None:
                truncated = frame.metric and not np.isnan(limits[0])
                error = "no depth on the face" + (" after `truncate`" if truncated else "")
            elif face_limits(distance)[1] > MAX_CROP_DEPTH:
                error = f"the face is {distance / 1000:.1f} m away: check `depth_scale`"
            else:
                limits = face_limits(distance) if np.isnan(limits[0]) else limits
                limits = (limits[0], min(limits[1], MAX_CROP_DEPTH))
        usable = replace(frame, depth=None) if error else frame
        return cut_crop(usable, face.landmarks, transform, self.size, limits), error


def _reasons(frame: Frame, errors: Mapping[str, str]) -> dict[str, str]:
    """Why each modality is absent, or ''. Infrared is listed only if it came or was expected."""
    images = {"rgb": frame.rgb, "depth": frame.depth}
    if frame.ir is not None or "ir" in errors:
        images["ir"] = frame.ir
    return {
        name: errors.get(name) or ("no file" if image is None else "")
        for name, image in images.items()
    }
