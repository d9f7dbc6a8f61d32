"""Whether depth is a head of human size, in the place where the face was found."""

from typing import NamedTuple

import numpy as np

from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.geometry import warp
from stages.geometry.crop import Crop
from stages.geometry.frame import Frame
from stages.models.depth.causes import has_kinect_holes, human_size, likely_causes, lost_shape
from stages.models.depth.chart import load_template
from stages.models.depth.height_map import crop_at, height_map_of
from stages.models.depth.weights import HEAD_CHECK, TEMPLATE, weights_file
from stages.models.runtime.sessions import Session

COLUMNS = ("quality/face_shape", "quality/fit", "quality/turn")
NO_FACE, CLEAR_FACE, SURE_FACE = -20.0, 5.0, 14.0
"""Logits: of depth that shows too little to judge, of a clear face, and where more adds nothing."""
CLOSE_FIT, IN_PLACE_MM = 0.35, 15.0
TO_BLAME, TO_OUTDO = 4.5, 1.5
"""The evidence that undoing a cause must gain: over the depth as given, and over an earlier one."""
FEATURES, LEAST_SEEN = np.s_[1, 14:50, 26:54], 0.3
"""The height map's density from brows to mouth, and the share of that which must have depth."""


class Checked(NamedTuple):
    """What the check found in one capture.

    Attributes:
        error: Why the depth cannot be used, or ''. A sheet of paper is no error.
        quality: Each of COLUMNS, NaN without usable depth.
        height_map: The depth embedder's input, which then need not be fitted again.
    """

    error: str
    quality: dict[str, float]
    height_map: np.ndarray | None = None


class _Shape(NamedTuple):
    """How like a face one crop's depth is. The fields after `logit` are its height map's."""

    logit: float = NO_FACE
    merit: float = 0.0
    degrees: float = np.nan
    offset: float = 0.0
    image: np.ndarray | None = None

    @property
    def clear(self) -> bool:
        """Whether it is beyond doubt a face, and lies where the landmarks are."""
        return self.logit >= CLEAR_FACE and self.merit >= CLOSE_FIT and self.offset < IN_PLACE_MM

    @property
    def evidence(self) -> float:
        """The three signs of `clear` in one figure, by which two readings of depth compare."""
        return 0.4 * (min(self.logit, SURE_FACE) - self.offset) + 20 * self.merit


class HeadCheck:
    """Fits the average face to a crop's depth, and has a small network judge what is left over."""

    def __init__(self) -> None:
        self.weights = Lazy(
            lambda: {name: file_sha256(weights_file(name)) for name in (HEAD_CHECK, TEMPLATE)}
        )
        self._network = Lazy(lambda: Session(weights_file(HEAD_CHECK)))
        self._template = Lazy(lambda: weights_file(TEMPLATE))

    def check(self, frame: Frame, crop: Crop | None) -> Checked:
        """Check the face of `crop`. The frame keeps its depth even where the crop got none."""
        unknown = dict.fromkeys(COLUMNS, np.nan)
        if crop is None or frame.depth is None:
            return Checked("", unknown)
        shape = self._shape(crop)
        landmarks = warp.apply(warp.invert(crop.transform), crop.landmarks)
        error = self._error(frame, landmarks, shape)
        if error or crop.depth is None:
            return Checked(error, unknown)
        return Checked("", dict(zip(COLUMNS, shape[:3], strict=True)), shape.image)

    def _error(self, frame: Frame, landmarks: np.ndarray, given: _Shape) -> str:
        """The likeliest reason why the depth shows no head here, if there is one but paper."""
        assert frame.depth is not None
        suspect = has_kinect_holes(frame.depth) or not human_size(frame, landmarks)
        if given.clear and not suspect:
            return ""
        error, to_beat = "", given.evidence + (-TO_BLAME if suspect else TO_BLAME)
        for cause in likely_causes(frame, landmarks):
            shape = self._shape(crop_at(cause.frame, cause.landmarks), to_beat)
            if shape.logit >= (0 if suspect else CLEAR_FACE) and shape.evidence > to_beat:
                error, to_beat = cause.message, shape.evidence + TO_OUTDO
        return error or lost_shape(frame, landmarks)

    def _shape(self, crop: Crop, to_beat: float = -np.inf) -> _Shape:
        """The network is spared where no logit could bring the evidence above `to_beat`."""
        found = height_map_of(crop, load_template(self._template()))
        if not found or _Shape(SURE_FACE, found.merit, offset=found.offset).evidence <= to_beat:
            return _Shape()
        logit = NO_FACE
        if (found.image[FEATURES] > 0).mean() >= LEAST_SEEN:
            logit = self._network()(found.image[None].astype(np.float32))[0].item()
        return _Shape(logit, found.merit, found.degrees, found.offset, found.image)
