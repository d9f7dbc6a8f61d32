"""Whether colour and depth show one view, where no calibration says how they relate."""

import logging
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from stages.datasets.layers import Layer
from stages.errors import CaptureError
from stages.geometry.outlines import outline_match, outlines_agree
from stages.images import upright

log = logging.getLogger(__name__)


def turned_alike(colour: Layer, depth: Layer) -> Layer:
    """Depth that is upright, where only the colour file says that it was stored turned.

    Either depth was stored the same way, or it is upright already. Their shapes tell which after
    a quarter turn of an oblong image, and otherwise their outlines do.
    """
    if colour.info.orientation == 1 or depth.info.orientation != 1:
        return depth
    turned = Layer.depth(upright(depth.pixels, colour.info.orientation))
    fitting = [one for one in (depth, turned) if _same_shape(colour, one)]
    if len(fitting) == 2:
        fitting = [one for one in fitting if outlines_agree([match(colour, one)])]
        if len(fitting) != 1:
            raise CaptureError(
                "the colour file has an EXIF rotation, and it is unclear whether depth shares "
                "it: save both upright"
            )
    return fitting[0] if fitting else depth


def doubt(view: str, colour: Layer, depth: Layer) -> str:
    """A name for the kind of pair whose view must be checked; '' for a pair beyond doubt."""
    if view == "shared" or (view == "sized" and colour.info.size == depth.info.size):
        return ""
    if view == "assumed":
        return view
    return "{} {:.1f} {:.1f}".format(view, *np.divide(colour.info.size, depth.info.size))


def judge(sample: Iterable[tuple[str, np.ndarray]]) -> dict[str, bool]:
    """For each doubt in a sample of a dataset's matches, whether those outlines meet."""
    matches = defaultdict(list)
    for kind, found in sample:
        matches[kind].append(found)
    verdicts = {kind: outlines_agree(group) for kind, group in matches.items()}
    if verdicts.get("assumed") is False:
        log.warning(
            "colour and depth are laid over each other, as is usual for this data, but their "
            "outlines do not meet within a few pixels; --calibration would register them"
        )
    return verdicts


def require_one_view(view: str, colour: Layer, depth: Layer, verdicts: dict[str, bool]) -> None:
    """Raise CaptureError unless depth may be stretched over colour."""
    kind = doubt(view, colour, depth)
    if kind in ("", "assumed"):
        return
    if _same_shape(colour, depth) and (
        verdicts[kind] if kind in verdicts else outlines_agree([match(colour, depth)])
    ):
        return
    raise CaptureError(
        "depth ({}x{}) and colour ({}x{}) ".format(*depth.info.size, *colour.info.size)
        + "do not appear to show one view: register them with --calibration, or give "
        "--registered if they already are"
    )


def _same_shape(colour: Layer, depth: Layer) -> bool:
    """Whether one is the other scaled, to within the rounding of the smaller's sides."""
    small, large = sorted((colour.info.size, depth.info.size))
    return abs(small[0] * large[1] - small[1] * large[0]) <= max(large)


def match(colour: Layer, depth: Layer) -> np.ndarray:
    """How well the outlines agree, for each shift."""
    return outline_match(colour.pixels, depth.pixels)
