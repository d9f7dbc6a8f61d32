"""One camera's arrays, files and recordings as frames in memory."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from stages.datasets.capture import Capture, Pictures, ReadOptions, Sensor, attempt
from stages.datasets.folder import captures_in, read_folder
from stages.datasets.recordings import frames_of, is_recording
from stages.errors import CaptureError, RgbdError, UsageError
from stages.formats.calibration import calibration_for
from stages.formats.limits import check_size
from stages.formats.suffixes import RECORDINGS
from stages.frames.assembly import Assembler
from stages.frames.builder import content_digest
from stages.frames.lazy_image import LazyImage
from stages.frames.views import RunningSurvey
from stages.geometry.frame import Frame
from stages.geometry.grid import frame_on_one_grid
from stages.geometry.registration import Calibration

Image = Path | str | np.ndarray | None
ARRAY = "<array>"
"""Stands in `RawFrame.paths` for an image that was given as an array."""


class DepthCamera:
    """What is known of one camera, by which its images become frames.

        camera = DepthCamera(Sensor(fx=615))
        frame, errors = camera.take(rgb, depth).frame()

    The arguments are those of `preprocess`. Without a calibration, whether colour and depth show
    one view is decided from the first scenes, and then kept.
    """

    def __init__(
        self,
        sensor: Sensor | None = None,
        calibration: Calibration | Path | str | None = None,
        registered: bool = False,
    ) -> None:
        if calibration and registered:
            raise UsageError("`registered=True` leaves nothing for `calibration` to do: give one")
        if not isinstance(calibration, Calibration):
            calibration = calibration_for(None, calibration)
        verdicts = RunningSurvey()
        self._assembler = Assembler(sensor or Sensor(), calibration, registered, verdicts=verdicts)

    def take(
        self, rgb: Image = None, depth: Image = None, ir: Image = None, time: float = 0.0
    ) -> "RawFrame":
        """One capture, each of whose images is a file, an array or None. Arrays are not copied.

        Colour is uint8 RGB; depth is integers, or floats in metres; infrared is uint8 or uint16.
        """
        given = {"rgb": rgb, "depth": depth, "ir": ir}
        arrays = {name: one for name, one in given.items() if isinstance(one, np.ndarray)}
        files = {name: str(one or "") if name not in arrays else "" for name, one in given.items()}
        if not (arrays or any(files.values())):
            raise UsageError("a capture needs colour, depth or infrared")
        if any(map(is_recording, files.values())):
            raise UsageError("this is a recording: pipe it in, starting with rgbd preprocess")
        for name, array in arrays.items():
            _check_array(name, array)
        (capture,) = captures_in(Path(), Capture("", "", **files))  # type: ignore[arg-type]
        return RawFrame(self._assembler, Path(), capture, arrays, time)

    def take_capture(self, root: Path, capture: Capture, time: float = 0.0) -> "RawFrame":
        """A capture that a reader listed in the folder `root`."""
        return RawFrame(self._assembler, root, capture, {}, time)

    def in_folder(self, root: Path) -> "DepthCamera":
        """This camera, with the folder's own calibration file if it was given none."""
        camera = copy(self)
        if not (self._assembler.calibration or self._assembler.registered):
            camera._assembler = replace(self._assembler, calibration=calibration_for(root, None))
        return camera

    def play(self, source: Path | str, fps: float = 30.0) -> Iterator["RawFrame"]:
        """The frames of a recording, or of a folder in name order at `fps`, read only on demand.

        A folder's own calibration file is used if the camera was given none.
        """
        source, camera = Path(source).expanduser(), self
        if source.is_dir():
            root, captures = source, iter(read_folder(source, ReadOptions()))
            camera = self.in_folder(root)
        elif source.is_file() and is_recording(source.name):
            root, name = source.parent, source.name
            try:
                captures = frames_of(root, Capture(name, "", name, name))
            except CaptureError as error:
                raise RgbdError(f"{source}: {error}") from error
        else:
            raise UsageError(
                f"{source} is neither a folder nor a recording ({', '.join(RECORDINGS)})"
            )
        timed = source.is_file()
        return (
            camera.take_capture(root, one, one.time or 0.0 if timed else number / fps)
            for number, one in enumerate(captures)
        )


@dataclass(frozen=True)
class RawFrame:
    """A camera's images of one moment. None is read or decoded before it is asked for.

    Attributes:
        time: Seconds since the source began.
    """

    _assembler: Assembler
    _root: Path
    capture: Capture
    _arrays: dict[str, np.ndarray]
    time: float

    @property
    def paths(self) -> dict[str, str]:
        """For `rgb`, `depth` and `ir`: the file, ARRAY, or '' if the camera gave no such image."""
        return self.capture.paths | dict.fromkeys(self._arrays, ARRAY)

    def frame(self, infrared: bool = True) -> tuple[Frame, dict[str, str]]:
        """The images in one view, and why each is unusable, or ''.

        Infrared has an entry only if there is some. Leaving it out saves the time to prepare it.
        """
        wanted = infrared and bool(self.paths["ir"])
        others = self._pictures(("rgb", "ir") if wanted else ("rgb",))
        pictures = replace(self._depth, rgb=others.rgb, ir=others.ir)
        return self._assembled(pictures, ("rgb", "depth", "ir") if wanted else ("rgb", "depth"))

    def depth_only(self) -> Frame:
        """Depth in its own camera's view, at little cost. The frame is empty if there is none."""
        return self._assembled(self._depth, ())[0]

    def colour_only(self) -> Frame:
        """Colour, with no depth read or registered. The frame is empty if there is none."""
        return self._assembled(self._pictures(("rgb",)), ())[0]

    def digest(self) -> str:
        """A name for the images' content. For files it is the one that `preprocess` gives."""
        contents = self.capture.format.fetch(self._root, self.capture)
        return content_digest(contents | {n: one.tobytes() for n, one in self._arrays.items()})

    @cached_property
    def _depth(self) -> Pictures:
        """Decoded once, for both ways to ask for it."""
        pictures = self._pictures(("depth",))
        if isinstance(pictures.depth, bytes):
            return replace(pictures, depth=attempt(_decoded_depth, pictures.depth))
        return pictures

    def _pictures(self, wanted: Collection[str]) -> Pictures:
        rgb, depth, ir = (path * (name in wanted) for name, path in self.capture.paths.items())
        part = replace(self.capture, rgb=rgb, depth=depth, ir=ir)
        pictures = part.pictures(part.format.fetch(self._root, part))
        arrays = {name: array for name, array in self._arrays.items() if name in wanted}
        return replace(pictures, **arrays)  # type: ignore[arg-type]

    def _assembled(
        self, pictures: Pictures, reported: Collection[str]
    ) -> tuple[Frame, dict[str, str]]:
        found = self._assembler.assemble(self.capture, pictures)
        images, errors = {}, dict(found.errors)
        for name, image in found.images.items():
            try:
                images[name] = image.pixels
            except CaptureError as error:
                errors[name] = str(error)
        if "ir" in images:
            images["ir"] = cv2.cvtColor(images["ir"], cv2.COLOR_GRAY2RGB)
        frame = frame_on_one_grid(images, found.depth_scale, found.camera, found.metric)
        return frame, {name: errors.get(name, "") for name in reported}


def _decoded_depth(file: bytes) -> np.ndarray:
    return LazyImage.depth(file).pixels


def _check_array(name: str, array: np.ndarray) -> None:
    if name == "rgb" and (array.dtype != np.uint8 or array.shape[2:] != (3,)):
        raise UsageError("colour must be a uint8 array of shape (height, width, 3)")
    points = array.dtype.kind in "if" and array.shape[2:] in ((3,), (4,))
    if name == "depth" and not (array.dtype.kind in "uif" and (array.ndim == 2 or points)):
        raise UsageError("depth must be an array of shape (height, width), or a point map")
    grey = array.ndim == 2 or array.shape[2:] == (3,)
    if name == "ir" and not (grey and array.dtype in (np.uint8, np.uint16)):
        raise UsageError("infrared must be a uint8 or uint16 array of shape (height, width)")
    try:
        check_size(*array.shape[1::-1])
    except CaptureError as error:
        raise UsageError(str(error)) from error
