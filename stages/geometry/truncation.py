"""Rules that choose the near and far limits between which depth is kept. Holes never count."""

from typing import Literal

import numpy as np

Limits = tuple[float, float]
TruncationRule = Literal["face", "histogram", "percentile", "none"]

PEAK_PIXELS = 50
MAX_BINS = 1 << 20
FACE_WINDOW_MM = (-120.0, 180.0)


def histogram_limits(depth: np.ndarray, bin_width: float) -> Limits | None:
    """Zhang et al.: the valleys on both sides of the histogram's first peak.

    A peak is a local maximum above 50 pixels, a valley a local minimum below 50. Both valleys'
    bins lie inside the limits. Returns None if there is no peak.
    """
    bins = depth[depth > 0] // np.float64(bin_width)
    bins = bins[bins < MAX_BINS].astype(np.intp)
    counts = np.pad(np.bincount(bins), 2)  # Empty bins at both ends are always valleys.
    middle, before, after = counts[1:-1], counts[:-2], counts[2:]
    peaks = np.flatnonzero((middle > PEAK_PIXELS) & (middle >= before) & (middle >= after))
    if not len(peaks):
        return None
    valleys = np.flatnonzero((middle < PEAK_PIXELS) & (middle <= before) & (middle <= after))
    near, far = valleys[valleys < peaks[0]][-1] - 1, valleys[valleys > peaks[0]][0] - 1
    return float(max(near, 0) * bin_width), float(np.nextafter((far + 1) * bin_width, 0))


def percentile_limits(depth: np.ndarray) -> Limits | None:
    """Uppal et al.: the 25th and 90th percentiles. Returns None if all is holes."""
    values = depth[depth > 0]
    if not len(values):
        return None
    near, far = np.percentile(values, (25, 90))
    return float(near), float(far)


def limits_by(rule: TruncationRule, depth: np.ndarray, bin_width: float) -> Limits | None:
    """The limits of a whole frame under a paper's rule; under any other, limits that keep all."""
    if rule == "histogram":
        return histogram_limits(depth, bin_width)
    return percentile_limits(depth) if rule == "percentile" else (0.0, float(depth.max()))


def face_limits(distance: float) -> Limits:
    """The default: a window around a face at `distance` mm, deep enough for a turned head."""
    return distance + FACE_WINDOW_MM[0], distance + FACE_WINDOW_MM[1]


def truncate(depth: np.ndarray, limits: Limits) -> np.ndarray:
    """Make holes of everything outside the limits, which are themselves kept."""
    return depth * ((depth >= limits[0]) & (depth <= limits[1]))


def stretch(depth: np.ndarray, limits: Limits) -> np.ndarray:
    """Map the limits to 0 and 255, as a network's 8-bit input. Holes are 0."""
    near, far = limits
    scaled = (depth - near) * (255 / max(far - near, 1e-6))
    return np.where(depth > 0, np.clip(np.rint(scaled), 0, 255), 0).astype(np.uint8)
