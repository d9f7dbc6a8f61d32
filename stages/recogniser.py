"""Enrolling and identifying one capture at a time, from files or straight from a camera."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stages.align import Aligner
from stages.core.table import Table
from stages.datasets.capture import Capture, Format, Pictures, Sensor
from stages.errors import UsageError
from stages.extraction.checkpoints import CheckpointExtractor
from stages.extraction.embedders import EmbedderExtractor
from stages.formats.tree import Content, read
from stages.gallery.decisions import Decision, Policy, decide
from stages.gallery.enrolment import Enrolment, enrol_rows
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.geometry.crop import CROP_SIZE
from stages.models.networks.checkpoint import Checkpoint
from stages.preprocess import frame_rows
from stages.settings import Settings
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.runner import RowWork, describe_rows
from stages.shards.sets import CHECKPOINT_SUFFIX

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
        self._extractor: RowWork
        crop: Any = "landmarks"
        if str(model).endswith(CHECKPOINT_SUFFIX):
            checkpoint = Checkpoint.open(model)
            crop = checkpoint.crop
            crops = Header("crops", "", (Step("align", 0, {"crop": crop}),), "")
            self._extractor = CheckpointExtractor([checkpoint], False, crops, settings)
        else:
            self._extractor = EmbedderExtractor(str(model), str(depth_model or ""), settings)
        self._aligner = Aligner(crop, CROP_SIZE, False, settings)
        self._loaded: tuple[str, Index] | None = None

    def enroll(self, name: str, rgb: Image = None, depth: Image = None) -> Enrolment:
        """Add a capture of a person. Raises RgbdError, with the reason, if it cannot be used."""
        row = self._crop(rgb, depth)
        embeddings, model = self._embed(row)
        return enrol_rows(self.gallery, [(row | embeddings, "")], model, name)

    def identify(
        self, rgb: Image = None, depth: Image = None, policy: Policy | None = None
    ) -> Decision:
        """Who is in a capture, by the gallery as it is now."""
        revision = self.gallery.revision()
        if not self._loaded or self._loaded[0] != revision:
            self._loaded = revision, Index(self.gallery)
        index, row = self._loaded[1], self._crop(rgb, depth)
        if index.colour_decides(row):  # Spares loading the depth model.
            embeddings, model = self._embed(row | {"depth_error": np.array(["not needed"])})
            del embeddings["depth_error"]
        else:
            embeddings, model = self._embed(row)
        return decide(index, row | embeddings, model, policy or Policy())[0]

    def _crop(self, rgb: Image, depth: Image) -> Table:
        rows = frame_rows([_capture(rgb, depth)], Path(), *self._camera)
        if len(rows["id"]) != 1:
            raise UsageError("this is a recording: pipe it in, starting with rgbd preprocess")
        return rows | self._aligner.compute(rows)

    def _embed(self, row: Table) -> tuple[Table, Model]:
        step = self._extractor.step(Header("crops", "", (), "", describe_rows(row)))
        return self._extractor.compute(row), Model.of(step)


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
