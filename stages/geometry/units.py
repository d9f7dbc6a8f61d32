"""Whether depth is in the unit that it is taken to be, judged by the size it gives a head."""

import numpy as np

from stages.geometry.frame import Frame

EYES_APART_MM, EYES_TO_MOUTH_MM = 62.0, 71.0
TOLERANCE = 2.5
"""Children and turned heads stay within this factor of an adult; a unit 4 times off does not."""
# With no focal length: the least and most that depth cameras have, in pixels and per image side.
_SHORT_FOCAL, _LONG_FOCAL = (180, 0.4), (1200, 2.2)
_USUAL_DISTANCE_MM = (350, 1800)


def units_error(frame: Frame, landmarks: np.ndarray, distance: float) -> str:
    """Why a face with these landmarks cannot be `distance` mm away, or '' if it can."""
    if not frame.metric or frame.depth is None:
        return ""
    eyes, mouth = landmarks[:2], landmarks[3:]
    # Turning shortens one of the two spans and nodding the other, so the larger is the truer.
    pixels_per_mm = max(
        float(np.linalg.norm(eyes[0] - eyes[1])) / EYES_APART_MM,
        float(np.linalg.norm(eyes.mean(axis=0) - mouth.mean(axis=0))) / EYES_TO_MOUTH_MM,
    )
    implied_focal = pixels_per_mm * distance
    if frame.camera:
        large = implied_focal > frame.focal * TOLERANCE
        small = implied_focal < frame.focal / TOLERANCE
    else:
        side = max(frame.depth.shape)
        least, most = (max(pixels, share * side) for pixels, share in (_SHORT_FOCAL, _LONG_FOCAL))
        large = implied_focal > most and distance > _USUAL_DISTANCE_MM[1]
        small = implied_focal < least and distance < _USUAL_DISTANCE_MM[0]
    if not (large or small):
        return ""
    return (
        f"depth puts the face {distance:.4g} mm away, where the head would be far too "
        f"{'large' if large else 'small'}: give preprocess the mm per unit with --depth-scale, "
        "and check --fx"
    )
