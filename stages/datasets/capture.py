"""What every dataset reader gives."""

from dataclasses import dataclass, field, fields
from pathlib import Path

from stages.geometry.camera import Camera

ROLES = ("train", "gallery", "probe")
VIDEO = "video"
"""The label that the frames of one recording share."""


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


@dataclass(frozen=True, slots=True)
class Capture:
    """One shot of one person.

    Attributes:
        id: Unique in its dataset, and the same wherever the dataset lies.
        subject: The person's label, as text.
        rgb: The colour file, relative to the dataset's folder.
        depth: The depth file, likewise.
        role: One of ROLES, or empty if the dataset gives none.
        condition: A label by which metrics are broken down.
        landmarks: Ten numbers, x and y of five points in the colour image.
        labels: Further labels for protocols; every capture of a dataset has the same names.
    """

    id: str
    subject: str
    rgb: Path | None
    depth: Path | None
    role: str = ""
    condition: str = ""
    landmarks: tuple[float, ...] | None = None
    sensor: Sensor = Sensor()
    labels: dict[str, str] = field(default_factory=dict)
