"""The random warps of Uppal et al., Table I. `augment` stores them; `train` draws them anew."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from random import Random
from typing import Any, Literal

import numpy as np

from stages.errors import UsageError
from stages.geometry.crop import Crop
from stages.geometry.projective import warp_crop
from stages.models.networks.config import STRICT, validated, within
from stages.training.faults import spoilt

Preset = Literal["paper", "authors-code", "pretrained"]

SOURCE = "labels/copy-of"  # No column of a manifest can have this name.
MAX_FACTOR = 100
_PRESETS: dict[str, dict[str, Any]] = {
    "authors-code": {"factor": 5},
    # These streams align a face for themselves, which undoes a warp or is misled by it.
    "pretrained": {"factor": 24, "rotation": 0, "shear": 0, "perspective": 0, "faults": 0.5},
}


@dataclass(frozen=True)
class Augmentation:
    """How a capture becomes `factor` samples: itself, and copies that take the warps in turn.

    Attributes:
        factor: Samples for each capture; 1 makes no copies.
        rotation: Degrees either way; 0 leaves this warp out, as it does the next two.
        shear: Degrees either way.
        perspective: 0.5 is the paper's 50 to 150%.
        mirror: Whether copies may be mirrored.
        faults: The chance that a copy's colour is dark, blurred or masked, and that its depth
            has holes.
        preset: With `paper`, perspective makes one edge of the face that share of the opposite
            one, and half of all copies are mirrored. With `authors-code` it scales each axis,
            and the mirror is a copy of its own.
    """

    __pydantic_config__ = STRICT

    factor: int = within(4, 1, MAX_FACTOR)
    rotation: float = within(30.0, 0, 180)
    shear: float = within(16.0, 0, 60)
    perspective: float = within(0.5, 0, 0.7)
    mirror: bool = True
    faults: float = within(0.0, 0, 1)
    preset: Preset = "paper"

    def __post_init__(self) -> None:
        if self.factor > 1 and not (self._kinds or self.faults):
            raise UsageError("every warp is switched off, so copies would equal their originals")

    @classmethod
    def of(cls, preset: str, options: Mapping[str, Any]) -> "Augmentation":
        """A preset's defaults, but for those of `options` that name a field and are not None."""
        changes = {f.name: options[f.name] for f in fields(cls) if options.get(f.name) is not None}
        return validated(cls, {"preset": preset} | _PRESETS.get(preset, {}) | changes)

    def draw(self, key: str, copy: int, seed: int, epoch: int = 0) -> np.ndarray:
        """A capture's warp, on a plane where the face spans -1 to 1. Copy 0 is the original.

        It depends on the arguments alone, and so not on workers, shards or the rows beside it.
        """
        matrix = np.eye(3)
        if not copy:
            return matrix
        random = Random(f"{seed} {epoch} {key} {copy}")
        kind = self._kinds[(copy - 1) % len(self._kinds)] if self._kinds else None
        amount = random.uniform(-1, 1)
        if kind == "rotation":
            angle = math.radians(amount * self.rotation)
            matrix[:2, :2] = (math.cos(angle), -math.sin(angle)), (math.sin(angle), math.cos(angle))
        elif kind == "shear":
            matrix[0, 1] = math.tan(math.radians(amount * self.shear))
        elif kind == "perspective" and self.preset == "paper":
            share = 1 + amount * self.perspective
            matrix[2, int(random.random() < 0.5)] = _sign(random) * (1 - share) / (1 + share)
        elif kind == "perspective":
            matrix[0, 0] += amount * self.perspective
            matrix[1, 1] += random.uniform(-1, 1) * self.perspective
        if kind == "mirror" or (
            self.mirror and self.preset != "authors-code" and _sign(random) < 0
        ):
            matrix[0] *= -1
        return matrix

    def apply(self, crop: Crop, key: str, copy: int, seed: int, epoch: int = 0) -> Crop:
        """A capture's copy, with the warp that `draw` gives and then any faults."""
        if not copy:
            return crop
        matrix = self.draw(key, copy, seed, epoch)
        crop = warp_crop(crop, matrix)
        if crop.camera and np.linalg.det(matrix) < 0:
            # It comes from a mirrored frame, or its depth in 3D would still be the original's.
            mirror = [(-1, 0, 2 * crop.camera.cx), (0, 1, 0), (0, 0, 1)]
            crop = replace(crop, transform=crop.transform @ mirror)
        if not self.faults:
            return crop
        rng = np.random.default_rng([seed, epoch, copy, *key.encode()])
        return spoilt(crop, self.faults, rng)

    @cached_property
    def _kinds(self) -> list[str]:
        kinds = [name for name in ("rotation", "shear", "perspective") if getattr(self, name)]
        alone = self.mirror and (self.preset == "authors-code" or not (kinds or self.faults))
        return ["mirror", *kinds] if alone else kinds


def _sign(random: Random) -> int:
    return 1 if random.random() < 0.5 else -1
