"""A capture's files become a row of frames: checked, in one view, and in a known unit."""

import heapq
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from stages.core.hashing import digest
from stages.core.parallel import map_ordered
from stages.core.table import EXTRA_LABELS, MODALITIES
from stages.datasets.capture import Capture, Pictures, Sensor
from stages.errors import CaptureError
from stages.formats.images import describe, encode_colour, encode_depth
from stages.formats.tree import Content, is_packed
from stages.frames import views
from stages.frames.lazy_image import LazyImage
from stages.geometry import truncation
from stages.geometry.outlines import Misfit, Outlines, outlines_of
from stages.geometry.registration import Calibration, register, to_colour_pixels

log = logging.getLogger(__name__)

SAMPLE = 6
FLOAT_STEP_MM = 0.25
MAX_METRES = 20
"""Fractional depth whose median is below this is in metres. No camera sees a face at 20 mm."""
_EMPTY: dict[str, Any] = {
    "rgb_file": b"",
    "rgb_error": "",
    "depth_error": "",
    "landmarks": np.full((5, 2), np.nan),
    "depth_file": b"",
    "depth_scale": 1.0,
    "depth_metric": False,
    "depth_range": (math.nan, math.nan),
}


@dataclass(frozen=True)
class FrameBuilder:
    """Makes the rows of one dataset. A file's own bytes are kept wherever they can be.

    Attributes:
        root: The dataset's folder.
        sensor: Values that replace the captures' own.
        calibration: For captures that name none of their own.
        registered: Whether colour and depth are known to show one view, whatever their sizes.
        survey: What `surveyed` found of the views.
    """

    root: Path
    sensor: Sensor = field(default_factory=Sensor)
    calibration: Calibration | None = None
    registered: bool = False
    truncate: truncation.TruncationRule = "face"
    histogram_bin: float = 10.0
    survey: views.Survey = field(default_factory=views.Survey)

    def surveyed(self, captures: Sequence[Capture], workers: int = 1) -> Self:
        """This framer, having judged from a few captures how colour and depth relate."""
        if self.registered or self.calibration:
            return self
        # Drawn by their own ids, so that added captures seldom change the sample, and so the keys.
        pairs = (c for c in captures if c.rgb and c.depth and not c.calibration)
        sample = heapq.nsmallest(SAMPLE, pairs, key=lambda capture: digest(capture.id))
        if any(capture.format.typical for capture in sample):
            log.warning(
                "depth is registered with the typical values of this kind of camera, checked "
                "against the outlines; --calibration gives the device's own"
            )
        looks = map_ordered(self._look, [c for c in sample if c.format.view != "shared"], workers)
        return replace(self, survey=views.judge(filter(None, looks)))

    def _look(self, capture: Capture) -> tuple[str, Outlines] | None:
        """The kind of doubt about a capture's view and its outlines, if there is any doubt."""
        form = capture.format
        with suppress(CaptureError):
            pictures = form.parse(form.fetch(self.root, capture))
            colour = LazyImage.colour(pictures.rgb)
            depth = views.turned_alike(colour, LazyImage.depth(pictures.depth))
            if form.typical:
                scale = _millimetres_per_unit(depth, self.sensor)
                _check_fit(form.typical, colour, depth, scale)
                depth = LazyImage.depth(register(_mm(depth, scale), form.typical))
            if not pictures.calibration and (kind := views.doubt(form.view, colour, depth)):
                return kind, outlines_of(colour.pixels, depth.pixels)
        return None

    def labels(self, capture: Capture, contents: dict[str, Content]) -> dict[str, str]:
        """A row's labels. `digest` names its images' content, `key` all that makes its pixels."""
        content = digest(*(contents[modality] for modality in MODALITIES))
        further = (part for name, part in contents.items() if name not in MODALITIES)
        facts = (capture.landmarks, capture.sensor, capture.format, capture.calibration)
        return {
            "id": capture.id,
            "subject": capture.subject,
            "role": capture.role,
            "condition": capture.condition,
            "digest": content,
            "key": digest(content, *further, repr(facts), self.calibration, self.survey),
            "rgb_path": capture.rgb,
            "depth_path": capture.depth,
            **{EXTRA_LABELS + name: value for name, value in capture.labels.items()},
        }

    def row(self, capture: Capture, contents: dict[str, Content]) -> dict[str, Any]:
        """A row's other columns. A modality that cannot be used has its reason."""
        try:
            pictures = capture.format.parse(contents)
        except CaptureError as error:
            pictures = Pictures(str(error), str(error))
        sensor = pictures.sensor.overridden_by(capture.sensor).overridden_by(self.sensor)
        rig = capture.calibration or self.calibration or pictures.calibration
        rig = None if self.registered else rig or capture.format.typical
        row = dict(_EMPTY)
        colour = depth = None
        landmarks = pictures.landmarks
        # Compressing takes time, so it is done only where pixels would outgrow their files.
        room = 0 if is_packed(capture.rgb or capture.depth) else sum(map(len, contents.values()))
        try:
            colour = LazyImage.colour(pictures.rgb)
            spare = room - math.prod(colour.info.size) // 2
            row["rgb_file"] = colour.file or encode_colour(colour.pixels, spare)
        except CaptureError as error:
            row["rgb_error"] = str(error)
        try:
            depth = LazyImage.depth(pictures.depth)
            scale = _millimetres_per_unit(depth, sensor)
            if colour:
                depth = views.turned_alike(colour, depth)
            if colour and rig:
                _check_fit(rig, colour, depth, scale)
                if rig.measured and pictures.depth_landmarks is not None:
                    landmarks = to_colour_pixels(pictures.depth_landmarks, _mm(depth, scale), rig)
            elif colour and not self.registered:
                views.require_one_view(capture.format.view, colour, depth, self.survey)
            elif not colour and pictures.depth_landmarks is not None:
                landmarks = pictures.depth_landmarks
            assumed = capture.format.view == views.ASSUMED and not (rig and rig.measured)
            moves = (rig, self.survey.correction if assumed else None) if colour else (None, None)
            kept, columns = self._depth(depth, scale, *moves)
            file = kept.file or encode_depth(kept.pixels, room - len(row["rgb_file"]))
            row |= columns | {"depth_file": file}
        except CaptureError as error:
            row["depth_error"] = str(error)
        if (known := capture.landmarks or landmarks) is not None:
            row["landmarks"] = np.array(known, float).reshape(5, 2)
        return row | {"camera": _camera(sensor, pictures, rig, colour, depth)}

    def _depth(
        self, depth: LazyImage, scale: float | None, rig: Calibration | None, misfit: Misfit | None
    ) -> tuple[LazyImage, dict[str, Any]]:
        """The depth to store, and its columns. A paper's rule sees the depth camera's own image."""
        row: dict[str, Any] = {"depth_scale": scale or 1.0, "depth_metric": scale is not None}
        if scale is None:
            row["depth_range"] = (0.0, 255.0)
        elif self.truncate != "face":
            limits = truncation.limits_by(self.truncate, depth.pixels, self.histogram_bin / scale)
            if limits is None:
                raise CaptureError(f"too little depth for --truncate {self.truncate}")
            row["depth_range"] = (limits[0] * scale, limits[1] * scale)
            if self.truncate != "none":
                depth = LazyImage.depth(truncation.truncate(depth.pixels, limits))
        if rig:
            # Steps finer than the source's would only cost room.
            row["depth_scale"] = step = scale if depth.pixels.dtype.kind == "u" else FLOAT_STEP_MM
            steps = np.rint(register(_mm(depth, scale), rig) / np.float32(step))
            depth = LazyImage.depth(np.where(steps > 65535, 0, steps).astype(np.uint16))
        if misfit:
            depth = LazyImage.depth(misfit.undo(depth.pixels))
        return depth, row


def _millimetres_per_unit(depth: LazyImage, sensor: Sensor) -> float | None:
    """None for 8-bit depth, which has no unit. Raises CaptureError for colourised depth."""
    kind = describe(depth.pixels).kind if depth.info.kind == "colour" else depth.info.kind
    if sensor.depth_scale is not None:
        return float(sensor.depth_scale)
    if kind == "float":
        values = depth.pixels[::4, ::4]
        return 1000.0 if values.any() and np.median(values[values > 0]) < MAX_METRES else 1.0
    return None if kind == "byte" else 1.0


def _mm(depth: LazyImage, scale: float | None) -> np.ndarray:
    return depth.pixels * np.float32(scale or 1)


def _check_fit(rig: Calibration, colour: LazyImage, depth: LazyImage, scale: float | None) -> None:
    if scale is None:
        raise CaptureError("8-bit depth has no unit, so cannot be registered: see --depth-scale")
    for name, lens, layer in (("colour", rig.colour, colour), ("depth", rig.depth, depth)):
        if lens.size != layer.info.size:
            raise CaptureError(
                "the calibration is for {} of {}x{}, and this is {}x{}".format(
                    name, *lens.size, *layer.info.size
                )
            )


def _camera(
    sensor: Sensor,
    pictures: Pictures,
    rig: Calibration | None,
    colour: LazyImage | None,
    depth: LazyImage | None,
) -> np.ndarray:
    """fx, fy, cx, cy on the colour's grid or, with no colour, on the depth's; NaN if unknown."""
    camera = None
    if grid := colour or depth:
        lens = (rig.colour if colour else rig.depth) if rig else pictures.lens
        if lens and not (sensor.fx or sensor.fy):
            sensor = Sensor(*lens.resized(grid.info.size).camera).overridden_by(sensor)
        camera = sensor.camera(*grid.info.size)
    return np.array(camera or (math.nan,) * 4, float)
