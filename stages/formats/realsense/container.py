"""What the two kinds of recording have in common: messages, by topic and time."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from stages.errors import CaptureError
from stages.formats.calibration import checked_lens
from stages.formats.realsense.messages import Layout
from stages.geometry.camera import Camera
from stages.geometry.registration import Lens


class Images(NamedTuple):
    """The images of one stream, in order.

    Attributes:
        keys: For `Container.read`.
        clocks: (images, clocks): their times in seconds, by the better clock first.
        units: Metres per depth unit, or 0 where only the message itself can say.
    """

    topic: str
    layout: Layout
    keys: np.ndarray
    clocks: np.ndarray
    units: np.ndarray


class Container(ABC):
    """An open recording. A stream is named by the start of its topics."""

    topics: Collection[str]

    @abstractmethod
    def read(self, topic: str, key: int | None = None) -> bytes:
        """A message; with no key, the topic's first."""

    @abstractmethod
    def images(self, topic: str) -> Images:
        """The images under a topic."""

    @abstractmethod
    def lens(self, stream: str) -> Lens:
        """A stream's camera."""

    @abstractmethod
    def pose(self, topic: str) -> tuple[np.ndarray, np.ndarray]:
        """The rotation, and translation in metres, from a common reference to a stream."""

    @abstractmethod
    def rate(self, topic: str) -> float:
        """The frames a second that a stream's `info` states."""

    @abstractmethod
    def option(self, topic: str) -> float:
        """An option's first value."""

    def find(self, pattern: str) -> str:
        """The first topic that matches, or ''."""
        return min(filter(re.compile(pattern).fullmatch, self.topics), default="")

    def require(self, topic: str) -> str:
        """The topic; raises CaptureError if there is none such."""
        if topic not in self.topics:
            raise CaptureError(f"the recording has nothing under {topic}")
        return topic


def lens_of(camera: Camera, size: tuple[int, int], model: str, distortion: list[float]) -> Lens:
    """The lens that a recording describes. Only Brown-Conrady distortion is applied."""
    known = "brown" in model or model == "plumb_bob"
    return checked_lens("the recording's camera", Lens(camera, size, tuple(distortion) * known))
