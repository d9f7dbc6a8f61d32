"""What `watch` reports."""

from dataclasses import dataclass
from typing import Any, Literal

from stages.gallery.decisions import Decision
from stages.gallery.results import as_entry

Kind = Literal[
    "guidance", "decision", "left", "gallery", "bad_frame", "camera_lost", "camera_ready"
]


@dataclass(frozen=True)
class Event:
    """One thing that happened in a stream.

    Attributes:
        event: Its kind.
        frame: The number of the latest frame, counted from 0.
        time: Seconds since the stream began.
        track: The number of the visit that it is about, counted from 1.
        code: A stable word for `reason`.
        hint: What the person could change, if anything: a stable word too.
        box: Where the face is, in pixels: left, top, right and bottom.
        decision: The outcome of a visit, in a `decision` event only.
    """

    event: Kind
    frame: int
    time: float
    track: int | None = None
    code: str | None = None
    reason: str | None = None
    hint: str | None = None
    box: list[float] | None = None
    distance_mm: float | None = None
    decision: Decision | None = None

    def as_json(self) -> dict[str, Any]:
        """The fields that it has, with those of a decision among them."""
        own = {name: value for name, value in vars(self).items() if value is not None}
        decision = as_entry(own.pop("decision")) if self.decision else {}
        return own | {"time": round(self.time, 3)} | decision
