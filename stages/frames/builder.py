"""A capture's files become a row of frames."""

import heapq
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from stages.core.hashing import digest
from stages.core.parallel import map_ordered
from stages.core.table import EXTRA_LABELS, INFRARED, MODALITIES
from stages.datasets.capture import Capture
from stages.formats.images import encode_colour, encode_depth
from stages.formats.tree import Content, is_packed
from stages.frames import views
from stages.frames.assembly import Assembler

log = logging.getLogger(__name__)

_IMAGES = (*MODALITIES, INFRARED)


@dataclass(frozen=True)
class FrameBuilder:
    """Makes the rows of the dataset in `root`. A file's own bytes are kept wherever they can be."""

    root: Path
    assembler: Assembler = field(default_factory=Assembler)

    def surveyed(self, captures: Sequence[Capture], workers: int = 1) -> Self:
        """This builder, having found from a few captures how colour and depth relate."""
        if self.assembler.registered or self.assembler.calibration:
            return self
        # Drawn by their own ids, so that added captures seldom change the sample, and so the keys.
        pairs = (c for c in captures if c.rgb and c.depth and not c.calibration)
        sample = heapq.nsmallest(views.SCENES, pairs, key=lambda capture: digest(capture.id))
        if any(capture.format.typical for capture in sample):
            log.warning(
                "depth is registered with the typical values of this kind of camera, checked "
                "against the outlines; `calibration` gives the device's own"
            )
        looks = map_ordered(self._look, [c for c in sample if c.format.view != "shared"], workers)
        survey = views.Survey.of(look for some in looks for look in some)
        return replace(self, assembler=replace(self.assembler, verdicts=survey))

    def _look(self, capture: Capture) -> list[views.Look]:
        pictures = capture.pictures(capture.format.fetch(self.root, capture))
        return self.assembler.outline_sample(pictures, capture.format.view)

    def labels(self, capture: Capture, contents: dict[str, Content]) -> dict[str, str]:
        """A row's labels. `digest` names its images' content, `key` all that makes its pixels."""
        content = content_digest(contents)
        further = (part for name, part in contents.items() if name not in _IMAGES)
        known = (capture.landmarks, capture.sensor, capture.format, capture.calibration)
        rig, survey = self.assembler.calibration, self.assembler.verdicts
        return {
            "id": capture.id,
            "subject": capture.subject,
            "role": capture.role,
            "condition": capture.condition,
            "digest": content,
            "key": digest(content, *further, repr(known), rig, survey),
            **{f"{modality}_path": path for modality, path in capture.paths.items()},
            **{EXTRA_LABELS + name: value for name, value in capture.labels.items()},
        }

    def row(self, capture: Capture, contents: dict[str, Content]) -> dict[str, Any]:
        """A row's other columns. A modality that cannot be used has its reason."""
        found = self.assembler.assemble(capture, capture.pictures(contents))
        # Compressing takes time, so it is done only where pixels would outgrow their files.
        packed = is_packed(capture.rgb or capture.depth or capture.ir)
        room = 0 if packed else sum(map(len, contents.values()))
        files = dict.fromkeys(_IMAGES, b"")
        for modality, image in found.images.items():
            encode = encode_depth if modality == "depth" else encode_colour
            spare = room - (math.prod(image.info.size) // 2 if modality == "rgb" else 0)
            files[modality] = image.file or encode(image.pixels, spare)
            room -= len(files[modality])
        marks = capture.landmarks or found.landmarks
        return {
            **{f"{modality}_file": file for modality, file in files.items()},
            **{f"{modality}_error": found.errors.get(modality, "") for modality in _IMAGES},
            "landmarks": np.array((np.nan,) * 10 if marks is None else marks, float).reshape(5, 2),
            "depth_scale": found.depth_scale,
            "depth_metric": found.metric,
            "depth_range": found.depth_range,
            "camera": np.array(found.camera or (np.nan,) * 4, float),
        }


def content_digest(contents: dict[str, Content]) -> str:
    """A name for a capture's images, whatever its labels and camera."""
    return digest(*(contents[modality] for modality in _IMAGES if modality in contents))
