"""What a layout's writer says: which files there are, and how to make them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from stages.synth.face_model import FaceModel
from stages.synth.person import Person, make_person
from stages.synth.scene import Render, render
from stages.synth.shot import Light, Shot


class Sitter(NamedTuple):
    """Person `number` of the population `seed`."""

    number: int
    seed: int
    model: FaceModel | None

    def person(self, outfit: int = 0) -> Person:
        """The person, as they looked on one visit."""
        return make_person(self.number, self.seed, self.model, outfit)

    def shot(self, index: int, **fixed: Any) -> Shot:
        """Their shot number `index`: a nearly frontal portrait, but for the fields given."""
        rng = np.random.default_rng([self.seed, self.number, index, 2])
        yaw, pitch = rng.uniform(-3, 3, 2)
        plain = {"expression": "neutral", "occlusion": "none", "light": Light(), "desk": False}
        return Shot.random(rng, **{"yaw": yaw, "pitch": pitch} | plain | fixed)

    def render(self, index: int, outfit: int = 0, **fixed: Any) -> Render:
        """The capture of that shot."""
        return render(self.person(outfit), self.shot(index, **fixed))


class Take(NamedTuple):
    """The files of one capture: their names, and a function that gives their bytes in order."""

    names: Sequence[str]
    contents: Callable[[], Sequence[bytes]]


class Layout(NamedTuple):
    """A dataset's layout.

    Attributes:
        takes: One person's captures, or only so many of them.
        extras: The files that belong to a whole set of so many people.
    """

    takes: Callable[[Sitter, int | None], Iterable[Take]]
    most_subjects: int
    extras: Callable[[int], dict[str, bytes]] = lambda subjects: {}


def image_file(suffix: str, pixels: np.ndarray) -> bytes:
    """A file of one channel, of RGB, or of RGB and a fourth."""
    ordered = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, ordered)[1].tobytes()


def tabbed(rows: np.ndarray, end: str) -> bytes:
    """Rows of whole numbers, parted by tabs."""
    line = "\t".join(["%d"] * rows.shape[1]) + end
    return ((line * len(rows)) % tuple(rows.ravel().tolist())).encode()
