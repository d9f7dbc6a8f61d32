"""The depth in an image of several channels: grey stored as colour, or a map of 3D points."""

import numpy as np

from stages.errors import CaptureError

COLOURISED = (
    "this is a colourised picture of depth, from which distances cannot be recovered; "
    "export the 16-bit or raw depth"
)
PREVIEW = (
    "this is a viewer's 8-bit preview of depth, from which distances cannot be recovered; "
    "export the 16-bit or raw depth"
)


def depth_channel(image: np.ndarray) -> np.ndarray:
    """One channel, of the same type. Raises CaptureError for a picture made for the eye."""
    step = max(min(image.shape[:2]) // 64, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        sample = np.nan_to_num(image[::step, ::step, :3].astype(np.float32), posinf=0, neginf=0)
    if image.dtype.kind == "u":
        shown = sample[sample.max(axis=2) > 16]
        if len(shown) and np.ptp(shown, axis=1).mean() > 4:  # JPEG tints grey a little.
            raise CaptureError(COLOURISED)
        if image.shape[2] == 4 and image.itemsize == 1:
            raise CaptureError(PREVIEW)
        return np.ascontiguousarray(image[..., 1])
    used = np.flatnonzero(sample.any(axis=(0, 1)))
    if (sample[..., used] == sample[..., used[:1]]).all():
        return image[..., used[0] if len(used) else 0]
    for x, y, z in ((0, 1, 2), (2, 1, 0)):  # OpenCV reverses the channels of a file.
        if _are_points(sample[..., [x, y, z]].astype(float)):
            return -image[..., z] if np.sign(sample[..., z]).sum() < 0 else image[..., z]
    raise CaptureError("its channels are neither depth nor X, Y and Z, with Z pointing forward")


def _are_points(points: np.ndarray) -> bool:
    """Whether X/Z and Y/Z change evenly across the image, as they do in a camera's view."""
    rows, columns = np.nonzero(points[..., 2])
    slopes = points[rows, columns, :2] / points[rows, columns, 2:]
    places = np.column_stack([columns, rows, np.ones(len(rows))])
    if len(rows) < 4:
        return False
    residuals = slopes - places @ np.linalg.lstsq(places, slopes)[0]
    return bool((residuals.std(axis=0) < 0.2 * slopes.std(axis=0)).all())
