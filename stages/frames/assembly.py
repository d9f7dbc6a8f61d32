"""A capture's pictures are checked, brought into one view, and given a known unit."""

import math
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from stages.datasets.capture import Capture, Pictures, Sensor, View
from stages.errors import CaptureError
from stages.formats.images import describe
from stages.frames import views
from stages.frames.lazy_image import LazyImage
from stages.geometry import truncation
from stages.geometry.camera import Camera
from stages.geometry.infrared import stretched, without_dots
from stages.geometry.outlines import outlines_of
from stages.geometry.registration import Calibration, register, register_picture, to_colour_pixels

FLOAT_STEP_MM = 0.25
MAX_METRES = 20
"""Fractional depth whose median is below this is in metres. No camera sees a face at 20 mm."""


@dataclass
class Assembled:
    """A capture's images in one view, each at its own fineness.

    Attributes:
        images: Those of `rgb`, `depth` and `ir` that can be used.
        errors: Why each of the others cannot.
        depth_scale: Millimetres per unit of the depth image.
        metric: False for 8-bit depth, which has no unit.
        depth_range: The limits that truncation kept, or NaN if that is left to `align`.
        camera: On the grid of the first of the images.
    """

    images: dict[str, LazyImage] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    depth_scale: float = 1.0
    metric: bool = False
    depth_range: tuple[float, float] = (math.nan, math.nan)
    landmarks: np.ndarray | None = None
    camera: Camera | None = None


@dataclass(frozen=True)
class Assembler:
    """What the user says of a camera, applied to its pictures. It decodes only what it must.

    Attributes:
        sensor: Values that replace the pictures' own.
        calibration: Likewise.
        registered: Whether the images are known to show one view, whatever their sizes.
        verdicts: What the outlines have shown of the views.
    """

    sensor: Sensor = field(default_factory=Sensor)
    calibration: Calibration | None = None
    registered: bool = False
    truncate: truncation.TruncationRule = "face"
    histogram_bin: float = 10.0
    verdicts: views.Verdicts = field(default_factory=views.Survey)

    def assemble(self, capture: Capture, pictures: Pictures) -> Assembled:
        """A capture's images. Its own calibration goes before the camera's."""
        sensor, view = pictures.sensor.overridden_by(self.sensor), capture.format.view
        given = capture.calibration or self.calibration
        rig = None if self.registered else given or pictures.calibration
        result = Assembled(landmarks=pictures.landmarks)
        try:
            result.images["rgb"] = LazyImage.colour(pictures.rgb)
        except CaptureError as error:
            result.errors["rgb"] = str(error)
        try:
            result.images["depth"] = self._depth(result, pictures, sensor, rig, view)
        except CaptureError as error:
            result.errors["depth"] = str(error)
        try:
            result.images["ir"] = self._infrared(result, pictures, rig, view)
        except CaptureError as error:
            result.errors["ir"] = str(error)
        if grid := next(iter(result.images.values()), None):
            lens = (rig.colour if "rgb" in result.images else rig.depth) if rig else pictures.lens
            if lens and not (sensor.fx or sensor.fy):
                sensor = Sensor(*lens.resized(grid.info.size).camera).overridden_by(sensor)
            result.camera = sensor.camera(*grid.info.size)
        return result

    def outline_sample(self, pictures: Pictures, view: View) -> list[views.Look]:
        """The outlines of those pairs of the pictures whose view is open to doubt."""
        looks = []
        with suppress(CaptureError):
            colour = LazyImage.colour(pictures.rgb)
            depth = views.turned_alike(colour, LazyImage.depth(pictures.depth, few=True))
            if (rig := pictures.calibration) and rig.measured:
                return []
            if rig:
                scale = _millimetres_per_unit(depth, self.sensor)
                _check_fit(rig, colour, depth, scale)
                depth = LazyImage.depth(register(_mm(depth, scale), rig))
            if kind := views.kind_of_pair(view, colour, depth):
                looks.append((kind, outlines_of(colour.pixels, depth.pixels)))
            if not rig and min(depth.info.size) >= views.WHOLE_FRAME:
                looks.append((views.INFRARED, outlines_of(_grey(pictures), depth.pixels)))
        return looks

    def _depth(
        self,
        result: Assembled,
        pictures: Pictures,
        sensor: Sensor,
        rig: Calibration | None,
        view: View,
    ) -> LazyImage:
        """Depth in the colour's view. A paper's rule sees the depth camera's own image."""
        colour, depth = result.images.get("rgb"), LazyImage.depth(pictures.depth)
        scale, marks = _millimetres_per_unit(depth, sensor), pictures.depth_landmarks
        if colour:
            depth = views.turned_alike(colour, depth)
        if colour and rig:
            _check_fit(rig, colour, depth, scale)
            if rig.measured and marks is not None:
                result.landmarks = to_colour_pixels(marks, _mm(depth, scale), rig)
        elif colour and not self.registered:
            views.require_one_view(view, colour, depth, self.verdicts)
        elif not colour and marks is not None:
            result.landmarks = marks
        depth, result.depth_range = self._truncated(depth, scale)
        result.depth_scale, result.metric = scale or 1.0, scale is not None
        if colour and rig:
            if depth.pixels.dtype.kind != "u":  # Steps finer than the source's only cost room.
                result.depth_scale = FLOAT_STEP_MM
            steps = np.rint(register(_mm(depth, scale), rig) / np.float32(result.depth_scale))
            depth = LazyImage.depth(np.where(steps > 65535, 0, steps).astype(np.uint16))
        assumed = colour and view == views.ASSUMED and not (rig and rig.measured)
        if assumed and (misfit := self.verdicts.correction):
            depth = LazyImage.depth(misfit.undo(depth.pixels))
        return depth

    def _truncated(
        self, depth: LazyImage, scale: float | None
    ) -> tuple[LazyImage, tuple[float, float]]:
        if scale is None:
            return depth, (0.0, 255.0)
        if self.truncate == "face":
            return depth, (math.nan, math.nan)
        limits = truncation.limits_by(self.truncate, depth.pixels, self.histogram_bin / scale)
        if limits is None:
            raise CaptureError(f'too little depth for `truncate="{self.truncate}"`')
        if self.truncate != "none":
            depth = LazyImage.depth(truncation.truncate(depth.pixels, limits))
        return depth, (limits[0] * scale, limits[1] * scale)

    def _infrared(
        self, result: Assembled, pictures: Pictures, rig: Calibration | None, view: View
    ) -> LazyImage:
        """8-bit infrared in the view of the others. Its sensor is the depth camera's."""
        grey = _grey(pictures)
        colour, depth = result.images.get("rgb"), result.images.get("depth")
        if colour and not depth and (rig or not isinstance(pictures.depth, str)):
            raise CaptureError("infrared cannot be brought into the colour's view without depth")
        if colour and depth and rig:
            return LazyImage.infrared(register_picture(grey, _mm(depth, result.depth_scale), rig))
        infrared, partner = LazyImage.infrared(grey), depth or colour
        if partner and not self.registered:
            # Software that aligns depth to colour leaves infrared where it was.
            moved = bool(colour and depth and view != "shared")
            views.require_infrared_view(infrared, partner, self.verdicts if moved else None)
        return infrared


def _grey(pictures: Pictures) -> np.ndarray:
    return without_dots(stretched(LazyImage.infrared(pictures.ir).pixels))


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
        raise CaptureError("8-bit depth has no unit, so cannot be registered: see `depth_scale`")
    for name, lens, image in (("colour", rig.colour, colour), ("depth", rig.depth, depth)):
        if lens.size != image.info.size:
            raise CaptureError(
                "the calibration is for {} of {}x{}, and this is {}x{}".format(
                    name, *lens.size, *image.info.size
                )
            )
