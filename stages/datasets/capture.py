"""What every dataset reader gives."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

import numpy as np

from stages.errors import CaptureError
from stages.formats.images import decodable
from stages.formats.suffixes import unsupported
from stages.formats.tree import NO_FILE, Content, read, size_of
from stages.geometry.camera import Camera
from stages.geometry.registration import Calibration, Lens

ROLES = ("train", "gallery", "probe")

View = Literal["sized", "shared", "assumed", "separate"]
Given = TypeVar("Given")
Item = TypeVar("Item")
Picture = bytes | np.ndarray | str
"""An image file's bytes, or pixels, or why there are none."""


@dataclass(frozen=True)
class Sensor:
    """What is known of the camera: pixels, and mm per depth unit. None is unknown."""

    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    depth_scale: float | None = None

    def overridden_by(self, other: "Sensor") -> "Sensor":
        """This sensor, with every value that `other` knows in place of its own."""
        pairs = ((getattr(self, item.name), getattr(other, item.name)) for item in fields(self))
        return Sensor(*(own if given is None else given for own, given in pairs))

    def camera(self, width: int, height: int) -> Camera | None:
        """The camera for an image; `fy` defaults to `fx`, and the centre to the image's."""
        focal = self.fx or self.fy
        if not focal:
            return None
        known = {"fy": self.fy, "cx": self.cx, "cy": self.cy}
        given = {name: value for name, value in known.items() if value is not None}
        return Camera.centred(focal, width, height)._replace(**given)


@dataclass(frozen=True)
class Pictures:
    """A capture's images, and what its files say of them.

    Attributes:
        lens: The camera, on a grid of any fineness, if colour and depth show one view.
        landmarks: (5, 2), in the colour image.
        depth_landmarks: (5, 2), in the depth image.
        ir: Infrared, in the depth's view.
    """

    rgb: Picture
    depth: Picture
    sensor: Sensor = Sensor()
    lens: Lens | None = None
    calibration: Calibration | None = None
    landmarks: np.ndarray | None = None
    depth_landmarks: np.ndarray | None = None
    ir: Picture = NO_FILE


@dataclass(frozen=True)
class Format:
    """How a capture's files become pictures. This one is for plain image files.

    `fetch` gives every byte that the pictures depend on, so that `parse` is skipped for a capture
    that is already stored. Both run in worker threads, or in another process.

    Attributes:
        view: How depth relates to colour when there is no calibration. `sized`: images of one
            size show one view. `shared`: they always do. `assumed`: published work takes them
            to, and a clear misfit is corrected. `separate`: they come from two cameras.
        typical: The calibration of this kind of camera, for want of the device's own.
    """

    view: ClassVar[View] = "sized"
    typical: ClassVar[Calibration | None] = None

    def weight(self, root: Path, capture: "Capture") -> int:
        """About how many bytes `fetch` gives."""
        return sum(size_of(root, name) for name in {capture.rgb, capture.depth, capture.ir})

    def files(self, capture: "Capture") -> dict[str, str]:
        """The files behind `rgb`, `depth` and any further parts; '' for one that it lacks."""
        infrared = {"ir": capture.ir} if capture.ir else {}
        return {"rgb": capture.rgb, "depth": capture.depth} | infrared

    def fetch(self, root: Path, capture: "Capture") -> dict[str, Content]:
        """The content of each part, read from `files` alone."""
        files = self.files(capture)
        return {p: unsupported(name) or decodable(read(root, name)) for p, name in files.items()}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        """The pictures. A CaptureError fails both."""
        return Pictures(contents["rgb"], contents["depth"], ir=contents.get("ir", NO_FILE))


@dataclass(frozen=True)
class Unreadable(Format):
    """Keeps a row for a capture whose parts are known to be unusable, each for its reason."""

    reasons: tuple[tuple[str, str], ...]

    def fetch(self, root: Path, capture: "Capture") -> dict[str, Content]:
        others = replace(capture, **{part: "" for part, _ in self.reasons})  # type: ignore[arg-type]
        return super().fetch(root, others) | dict(self.reasons)


@dataclass(frozen=True, slots=True)
class Capture:
    """One shot of one person.

    Attributes:
        id: Unique in its dataset, and the same wherever the dataset lies.
        subject: The person's label, as text.
        rgb: The colour file, relative to the dataset's folder, or ''.
        depth: The depth file, likewise.
        role: One of ROLES, or empty if the dataset gives none.
        condition: A label by which metrics are broken down.
        landmarks: Ten numbers, x and y of five points in the colour image.
        labels: Further labels for protocols; every capture of a dataset has the same names.
        ir: The infrared file, or ''.
        time: For a frame of a recording, the seconds since that began.
    """

    id: str
    subject: str
    rgb: str
    depth: str
    role: str = ""
    condition: str = ""
    landmarks: tuple[float, ...] | None = None
    sensor: Sensor = Sensor()
    labels: dict[str, str] = field(default_factory=dict)
    format: Format = Format()
    calibration: Calibration | None = None
    ir: str = ""
    time: float | None = None

    @property
    def paths(self) -> dict[str, str]:
        """The file of each modality, or ''."""
        return {"rgb": self.rgb, "depth": self.depth, "ir": self.ir}

    def pictures(self, contents: dict[str, Content]) -> Pictures:
        """What its format makes of the contents, with all that the dataset adds to that."""
        try:
            found = self.format.parse(contents)
        except CaptureError as error:
            rgb, depth, ir = (str(error) if path else NO_FILE for path in self.paths.values())
            found = Pictures(rgb, depth, ir=ir)
        return replace(
            found,
            sensor=found.sensor.overridden_by(self.sensor),
            calibration=found.calibration or self.format.typical,
        )


@dataclass(frozen=True)
class ReadOptions:
    """What a reader is told besides the dataset's folder.

    Attributes:
        frames: How many to take from each video at most; None leaves it to the reader.
        identities: Lock3DFace's table of who is who.
        workers: Threads for a reader that must look inside its files.
    """

    frames: int | None = None
    identities: Path | None = None
    workers: int = 1


def label(text: str) -> str:
    """Text in Unicode's composed form. macOS spells accents otherwise in file names."""
    return unicodedata.normalize("NFC", text)


def attempt(parse: Callable[[Given], Item], content: Given | str) -> Item | str:
    """`parse(content)`, or why that cannot be had."""
    try:
        return content if isinstance(content, str) else parse(content)
    except CaptureError as error:
        return str(error)


def evenly(frames: Sequence[Item], count: int | None) -> list[Item]:
    """At most `count` frames, evenly spaced from the first on; all for None."""
    count = min(count or len(frames), len(frames))
    return [frames[index * len(frames) // count] for index in range(count)]
