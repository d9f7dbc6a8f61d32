"""Enrolling and identifying one capture at a time, from files or straight from a camera."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stages.align import Aligner
from stages.datasets.capture import Capture, Format, Pictures, Sensor
from stages.datasets.tree import Content, read
from stages.errors import UsageError
from stages.extract import Extractor
from stages.gallery.decisions import Decision, Policy, decide
from stages.gallery.enrolment import Enrolment, enrol_rows
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.geometry.crop import CROP_SIZE
from stages.preprocess import frame_rows
from stages.settings import Settings
from stages.shards.file import Header
from stages.shards.runner import describe_rows
from stages.shards.table import Table

Image = Path | str | np.ndarray | None


class Recogniser:
    """The default stages and a gallery, kept loaded. Nothing is written but the gallery.

        faces = Recogniser("gallery", sensor=Sensor(fx=615))
        faces.enroll("Ada", "ada.png", "ada_depth.png")
        faces.identify(rgb, depth).match  # "Ada", or None

    An image is a file, or an array: colour as uint8 RGB, depth as uint16 mm or float metres.
    Either may be None. The other arguments are those of `preprocess` and `extract`.
    """

    def __init__(
        self,
        gallery: Path | str,
        *,
        sensor: Sensor | None = None,
        calibration: Path | str | None = None,
        registered: bool = False,
        model: str | Path = "default",
        depth_model: str | Path | None = None,
        settings: Settings | None = None,
    ) -> None:
        settings = settings or Settings()
        self.gallery = Gallery(gallery)
        self._camera = sensor, calibration, registered
        self._aligner = Aligner("landmarks", CROP_SIZE, False, settings)
        self._extractor = Extractor(str(model), str(depth_model or ""), settings)
        self._loaded: tuple[str, Index] | None = None

    def enroll(self, name: str, rgb: Image = None, depth: Image = None) -> Enrolment:
        """Add a capture of a person. Raises RgbdError, with the reason, if it cannot be used."""
        rows, model = self._embed(rgb, depth)
        return enrol_rows(self.gallery, [(rows, "")], model, name)

    def identify(
        self, rgb: Image = None, depth: Image = None, policy: Policy | None = None
    ) -> Decision:
        """Who is in a capture, by the gallery as it is now."""
        revision = self.gallery.revision()
        if not self._loaded or self._loaded[0] != revision:
            self._loaded = revision, Index(self.gallery)
        return decide(self._loaded[1], *self._embed(rgb, depth), policy or Policy())[0]

    def _embed(self, rgb: Image, depth: Image) -> tuple[Table, Model]:
        rows = frame_rows([_capture(rgb, depth)], Path(), *self._camera)
        if len(rows["id"]) != 1:
            raise UsageError("this is a recording: pipe it in, starting with rgbd preprocess")
        rows |= self._aligner.compute(rows)
        step = self._extractor.step(Header("crops", "", (), "", describe_rows(rows)))
        return rows | self._extractor.compute(rows), Model.of(step)


@dataclass(frozen=True)
class _InMemory(Format):
    """Pixels that stand in for one or both of a capture's files."""

    arrays: dict[str, np.ndarray] = field(repr=False)

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        return {
            name: self.arrays[name].tobytes() if name in self.arrays else read(root, file)
            for name, file in (("rgb", capture.rgb), ("depth", capture.depth))
        }

    def parse(self, contents: dict[str, Content]) -> Pictures:
        rgb, depth = (self.arrays.get(name, contents[name]) for name in ("rgb", "depth"))
        return Pictures(rgb, depth)


def _capture(rgb: Image, depth: Image) -> Capture:
    if rgb is None and depth is None:
        raise UsageError("a capture needs colour, depth or both")
    if isinstance(rgb, np.ndarray) and (rgb.dtype != np.uint8 or rgb.shape[2:] != (3,)):
        raise UsageError("colour must be a uint8 array of shape (height, width, 3)")
    if isinstance(depth, np.ndarray) and depth.ndim != 2:
        raise UsageError("depth must be an array of shape (height, width)")
    images = {"rgb": rgb, "depth": depth}
    arrays = {name: image for name, image in images.items() if isinstance(image, np.ndarray)}
    colour, distance = (
        "" if image is None else name if name in arrays else str(image)
        for name, image in images.items()
    )
    form = _InMemory(arrays) if arrays else Format()
    return Capture(colour or distance, "", colour, distance, format=form)
