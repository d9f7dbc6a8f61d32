"""Whether a camera's images show one view, where no measured calibration says how they relate.

That is a property of the camera, so it is decided once, from the outlines in a few scenes. Depth
is refused only on clear evidence; `align` still tests that it shows a head where colour does.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from stages.errors import CaptureError
from stages.formats.images import upright
from stages.frames.lazy_image import LazyImage
from stages.geometry import outlines
from stages.geometry.outlines import Misfit, Outlines, outlines_of

log = logging.getLogger(__name__)

ASSUMED, SAME_SIZE, INFRARED = "assumed", "same size", "infrared"
_PRESUMED = (SAME_SIZE, INFRARED)
SCENES = 6
"""How many different scenes settle the question."""
LOOK_EVERY = 64
"""While it is unsettled, every so many frames of a stream are searched for another scene."""
WHOLE_FRAME = 240
"""Smaller images of one size are crops, which were cut from one view."""
_OTHER_VIEW = (
    "do not appear to show one view: register them with `calibration`, or give "
    "`registered=True` if they already are"
)
Look = tuple[str, Outlines]
"""A kind of pair, and the outlines of one such."""


class Verdicts(Protocol):
    """What is known of a camera's views."""

    @property
    def correction(self) -> Misfit | None:
        """For pairs that are ASSUMED to show one view, if they clearly do not quite."""

    def fault(self, kind: str, look: Callable[[], Outlines]) -> str:
        """What is wrong with pairs of this kind, or ''. `look` gives the outlines of one."""


class Survey(NamedTuple):
    """The verdicts on a dataset, from a sample of its captures."""

    faults: tuple[tuple[str, str], ...] = ()
    correction: Misfit | None = None

    @classmethod
    def of(cls, sample: Iterable[Look]) -> "Survey":
        """The verdict on each kind of pair in the sample."""
        kinds = defaultdict(list)
        for kind, pair in sample:
            kinds[kind].append(pair)
        correction = outlines.misfit(kinds.pop(ASSUMED), slack=0) if ASSUMED in kinds else None
        if correction:
            log.warning(
                "by their outlines, depth lies off colour; it is scaled by %.2f, and moved by "
                "%+.1f%% and %+.1f%% of its longer side. `calibration` would register it exactly",
                correction.scale,
                100 * correction.across,
                100 * correction.down,
            )
        faults = ((kind, _fault(kind, group)) for kind, group in kinds.items())
        return cls(tuple(sorted(faults)), correction)

    def fault(self, kind: str, look: Callable[[], Outlines]) -> str:
        """A kind that the sample lacked passes if it is of one size, and is else tested alone."""
        known = dict(self.faults).get(kind, "" if kind in _PRESUMED else None)
        return _fault(kind, [look()]) if known is None else known


class RunningSurvey:
    """The verdicts on a camera whose frames come one by one."""

    correction = None

    def __init__(self) -> None:
        self._seen: dict[str, int] = defaultdict(int)
        self._scenes: dict[str, list[Outlines]] = defaultdict(list)
        self._faults: dict[str, str] = defaultdict(str)

    def fault(self, kind: str, look: Callable[[], Outlines]) -> str:
        """The verdict so far, which this pair may revise."""
        self._seen[kind] += 1
        seen, scenes = self._seen[kind], self._scenes[kind]
        if len(scenes) < SCENES and (seen <= SCENES or seen % LOOK_EVERY == 0):
            self._scenes[kind] = more = outlines.different_scenes([*scenes, look()])
            if len(more) > len(scenes):
                self._faults[kind] = _fault(kind, more)
        return self._faults[kind]


def turned_alike(colour: LazyImage, depth: LazyImage) -> LazyImage:
    """Depth that is upright, where only the colour file says that it was stored turned.

    Either depth was stored the same way, or it is upright already. Their shapes tell which after
    a quarter turn of an oblong image, and otherwise their outlines do.
    """
    if colour.info.orientation == 1 or depth.info.orientation != 1:
        return depth
    turned = LazyImage.depth(upright(depth.pixels, colour.info.orientation))
    fitting = [one for one in (depth, turned) if same_shape(colour.info.size, one.info.size)]
    if len(fitting) == 2:
        fitting = [d for d in fitting if outlines.agree([outlines_of(colour.pixels, d.pixels)])]
        if len(fitting) != 1:
            raise CaptureError(
                "the colour file has an EXIF rotation, and it is unclear whether depth shares "
                "it: save both upright"
            )
    return fitting[0] if fitting else depth


def kind_of_pair(view: str, colour: LazyImage, depth: LazyImage) -> str:
    """A name that the pairs of one camera share; '' for a pair that needs no test of outlines."""
    if view == ASSUMED:
        return ASSUMED
    if view == "shared" or not same_shape(colour.info.size, depth.info.size):
        return ""
    if view == "sized" and colour.info.size == depth.info.size:
        return SAME_SIZE if min(depth.info.size) >= WHOLE_FRAME else ""
    return f"{view} {np.divide(colour.info.size, depth.info.size)[0]:.1f}"


def require_one_view(view: str, colour: LazyImage, depth: LazyImage, verdicts: Verdicts) -> None:
    """Raise CaptureError unless depth may be stretched over colour."""
    kind, sizes = kind_of_pair(view, colour, depth), (depth.info.size, colour.info.size)
    if kind not in ("", ASSUMED):
        fault = verdicts.fault(kind, lambda: outlines_of(colour.pixels, depth.pixels))
    elif kind or same_shape(*sizes):
        fault = ""
    else:
        fault = _turned(90) if same_shape(sizes[0][::-1], sizes[1]) else _OTHER_VIEW
    if fault:
        raise CaptureError("depth ({}x{}) and colour ({}x{}) ".format(*sizes[0], *sizes[1]) + fault)


def require_infrared_view(ir: LazyImage, partner: LazyImage, verdicts: Verdicts | None) -> None:
    """Raise CaptureError unless infrared may be stretched over its partner.

    With `verdicts`, the partner is depth, and their outlines count as well as their shapes.
    """
    fits = same_shape(ir.info.size, partner.info.size)
    if fits and verdicts and min(ir.info.size) >= WHOLE_FRAME:
        fits = not verdicts.fault(INFRARED, lambda: outlines_of(ir.pixels, partner.pixels))
    if not fits:
        raise CaptureError(
            "infrared ({}x{}) does not appear to show the view of the other images: ".format(
                *ir.info.size
            )
            + "save depth as the camera gave it, with a `calibration`"
        )


def same_shape(one: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether one size is the other scaled, to within the rounding of the smaller's sides."""
    small, large = sorted((one, other))
    return abs(small[0] * large[1] - small[1] * large[0]) <= max(large)


def _fault(kind: str, sample: Sequence[Outlines]) -> str:
    """Why the pairs are not of one view, or ''. Images of two sizes get less benefit of doubt."""
    scenes = outlines.different_scenes(sample)
    if not scenes or outlines.agree(scenes):
        return ""
    if flip := outlines.better_flipped(scenes):
        return _turned(180) if flip == "turned" else "are mirrored against each other: flip one"
    return _OTHER_VIEW if outlines.apart(scenes, kind in _PRESUMED) else ""


def _turned(degrees: int) -> str:
    return f"are turned by {degrees} degrees against each other: save both the same way up"
