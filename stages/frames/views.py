"""Whether colour and depth show one view, where no measured calibration says how they relate."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stages.errors import CaptureError
from stages.formats.images import upright
from stages.frames.lazy_image import LazyImage
from stages.geometry.outlines import Misfit, Outlines, agree, misfit, outlines_of

log = logging.getLogger(__name__)

ASSUMED, ALIKE = "assumed", "alike"
WHOLE_FRAME = 240
"""Smaller images of one size are crops, which were cut from one view."""


class Survey(NamedTuple):
    """What a sample of a dataset shows.

    Attributes:
        one_view: The verdict for each kind of pair that `doubt` names.
        correction: For the pairs that are ASSUMED to show one view, if they clearly do not quite.
    """

    one_view: tuple[tuple[str, bool], ...] = ()
    correction: Misfit | None = None


def turned_alike(colour: LazyImage, depth: LazyImage) -> LazyImage:
    """Depth that is upright, where only the colour file says that it was stored turned.

    Either depth was stored the same way, or it is upright already. Their shapes tell which after
    a quarter turn of an oblong image, and otherwise their outlines do.
    """
    if colour.info.orientation == 1 or depth.info.orientation != 1:
        return depth
    turned = LazyImage.depth(upright(depth.pixels, colour.info.orientation))
    fitting = [one for one in (depth, turned) if _same_shape(colour, one)]
    if len(fitting) == 2:
        fitting = [one for one in fitting if _agree(colour, one)]
        if len(fitting) != 1:
            raise CaptureError(
                "the colour file has an EXIF rotation, and it is unclear whether depth shares "
                "it: save both upright"
            )
    return fitting[0] if fitting else depth


def doubt(view: str, colour: LazyImage, depth: LazyImage) -> str:
    """A name for the kind of pair whose view must be checked; '' for a pair beyond doubt."""
    if view in ("shared", ASSUMED):
        return ASSUMED if view == ASSUMED else ""
    if view == "sized" and colour.info.size == depth.info.size:
        return ALIKE if min(depth.info.size) >= WHOLE_FRAME else ""
    return "{} {:.1f} {:.1f}".format(view, *np.divide(colour.info.size, depth.info.size))


def judge(sample: Iterable[tuple[str, Outlines]]) -> Survey:
    """Frames of one size pass unless their outlines speak against it; others need them to meet."""
    kinds = defaultdict(list)
    for kind, outlines in sample:
        kinds[kind].append(outlines)
    correction = misfit(kinds.pop(ASSUMED), slack=0) if ASSUMED in kinds else None
    if correction:
        log.warning(
            "by their outlines, depth lies off colour; it is scaled by %.2f, and moved by %+.1f%% "
            "and %+.1f%% of its longer side. --calibration would register it exactly",
            correction.scale,
            100 * correction.across,
            100 * correction.down,
        )
    verdicts = (
        (kind, misfit(group, slack=2) is None if kind == ALIKE else agree(group))
        for kind, group in kinds.items()
    )
    return Survey(tuple(sorted(verdicts)), correction)


def require_one_view(view: str, colour: LazyImage, depth: LazyImage, survey: Survey) -> None:
    """Raise CaptureError unless depth may be stretched over colour."""
    kind = doubt(view, colour, depth)
    verdict = dict(survey.one_view).get(kind, kind in ("", ASSUMED, ALIKE) or None)
    if kind == ASSUMED or (
        _same_shape(colour, depth) and (_agree(colour, depth) if verdict is None else verdict)
    ):
        return
    raise CaptureError(
        "depth ({}x{}) and colour ({}x{}) ".format(*depth.info.size, *colour.info.size)
        + "do not appear to show one view: register them with --calibration, or give "
        "--registered if they already are"
    )


def _same_shape(colour: LazyImage, depth: LazyImage) -> bool:
    """Whether one is the other scaled, to within the rounding of the smaller's sides."""
    small, large = sorted((colour.info.size, depth.info.size))
    return abs(small[0] * large[1] - small[1] * large[0]) <= max(large)


def _agree(colour: LazyImage, depth: LazyImage) -> bool:
    return agree([outlines_of(colour.pixels, depth.pixels)])
