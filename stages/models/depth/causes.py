"""The mistakes by which depth stops being distance, each with the way to undo it.

The head check undoes each in turn, and blames the one under which a head appears.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from stages.geometry.camera import Camera
from stages.geometry.crop import box_around
from stages.geometry.frame import Frame

EYES_APART_MM, EYES_TO_MOUTH_MM = 62.0, 71.0
SIZE_TOLERANCE = 1.42
"""Children's heads and large ones, at rough landmarks, stay within this factor of the average."""
NEAREST_MM, FARTHEST_MM = 100.0, 3000.0
USUAL_DISTANCES_MM = (400, 700, 1100)
USUAL_UNITS = (0.001, 0.1, 0.125, 0.25, 4, 10, 1000)
PARALLAX_MM = (-35, 35, -70, 70)
KINECT_HOLE = 2047
COARSE_LEVELS, COARSE_MM = 4, 20
SAVE_16_BITS = "save the camera's own values as 16-bit PNG"


class Cause(NamedTuple):
    """A message that names a mistake and its cure, and the face's surroundings without it."""

    message: str
    frame: Frame
    landmarks: np.ndarray


def likely_causes(frame: Frame, landmarks: np.ndarray) -> Iterator[Cause]:
    """Each mistake that, once undone, leaves something of a head's size at the landmarks."""
    assert frame.depth is not None
    given, marks = _around(frame, frame.depth, landmarks)
    pictured = frame.rgb is not None or frame.ir is not None
    moves = _moves(frame.depth, _pixels_per_mm(landmarks)) if pictured else ()
    moved = ((text, _around(frame, depth, landmarks)[0]) for text, depth in moves)
    for undone in (_conversions(given, marks), moved):
        for message, mended in undone:
            if human_size(mended, marks):
                yield Cause(message, mended, marks)


def human_size(frame: Frame, landmarks: np.ndarray) -> bool:
    """Whether the depth at the landmarks is a distance at which they can be a person's."""
    distance = _distance(frame, landmarks)
    if not distance or not frame.metric:
        return bool(distance)
    if not frame.camera:
        return NEAREST_MM < distance < FARTHEST_MM
    return 1 / SIZE_TOLERANCE < distance * _pixels_per_mm(landmarks) / frame.focal < SIZE_TOLERANCE


def has_kinect_holes(depth: np.ndarray) -> bool:
    """Whether holes are marked as in raw Kinect data, which near 60 cm has a head's true shape."""
    sample = depth[::8, ::8]
    return bool(sample.max() == KINECT_HOLE and sample.min() > 0)


def lost_shape(frame: Frame, landmarks: np.ndarray) -> str:
    """Why these values could not show any face, by a mistake that cannot be undone; or ''."""
    assert frame.depth is not None
    low, high = landmarks.min(axis=0).clip(0).astype(int), landmarks.max(axis=0).clip(0).astype(int)
    face = frame.depth[low[1] : high[1] + 1, low[0] : high[0] + 1]
    if not face.any():
        return ""
    near, middle, far = np.percentile(face[face > 0], (10, 50, 90))
    if middle == 255 or (middle > 250 and not frame.metric):
        return f"depth is saturated at 255, as by a JPEG or other 8-bit writer: {SAVE_16_BITS}"
    if not frame.metric and far - near < COARSE_LEVELS:
        return f"8-bit depth is too coarse to show the face's shape, or it is flat: {SAVE_16_BITS}"
    steps = np.diff(np.unique(frame.depth[::4, ::4]))
    if frame.metric and len(steps) > 4 and steps.min() > COARSE_MM:
        return f"depth has steps of {steps.min():.0f} mm, too coarse for a face: {SAVE_16_BITS}"
    if frame.metric and middle < NEAREST_MM:
        return f"depth puts the face {middle:.3g} mm away: give the mm per unit with `depth_scale`"
    return ""


def _moves(depth: np.ndarray, pixels_per_mm: float) -> Iterator[tuple[str, np.ndarray]]:
    """The depth, laid on the colour in other ways."""
    yield "depth is mirrored against colour: flip one of them left to right", depth[:, ::-1]
    yield "depth is mirrored against colour, top to bottom: flip its rows", depth[::-1]
    yield "depth is upside down against colour: turn it by 180 degrees", depth[::-1, ::-1]
    for turns, way in ((1, "anticlockwise"), (-1, "clockwise")):
        turned = cv2.resize(
            np.rot90(depth, turns), depth.shape[::-1], interpolation=cv2.INTER_NEAREST
        )
        yield f"depth is turned against colour: turn it 90 degrees {way}", turned
    for mm in PARALLAX_MM:
        shifted = np.roll(depth, round(mm * pixels_per_mm), axis=1)
        yield "depth shows the head beside its place in colour: give a `calibration`", shifted


def _conversions(frame: Frame, landmarks: np.ndarray) -> Iterator[tuple[str, Frame]]:
    """The frame with its values, or its camera, taken to mean something else."""
    distance = _distance(frame, landmarks)
    if frame.depth is None or not frame.metric or not distance:
        return
    values, known = frame.depth.astype(np.float32), frame.depth > 0
    expected = frame.focal / _pixels_per_mm(landmarks)

    def meaning(millimetres: np.ndarray) -> Frame:
        return replace(frame, depth=np.where(known, millimetres, 0).astype(np.float32))

    if frame.depth.dtype == np.uint16:
        message = "depth has its two bytes swapped: save it in the other byte order"
        yield message, meaning(frame.depth.byteswap())
    if values.max() <= KINECT_HOLE:
        per_metre = 3.331 - 0.003071 * values  # A typical device's calibration.
        yield (
            "depth holds a Kinect's raw 11-bit shifts, which are not distances: record it in mm",
            meaning(1000 / per_metre.clip(0.1) * (per_metre > 0.1)),
        )
    if has_kinect_holes(frame.depth):
        return
    for true in (expected,) if frame.camera else USUAL_DISTANCES_MM:
        yield (
            "depth is disparity, in which near is large, and not distance: save its inverse",
            meaning(true * distance / values.clip(1e-6)),
        )
    ratio = expected / distance
    if frame.camera and human_size(frame, landmarks):
        return
    for unit in (_round_unit(ratio),) if frame.camera else USUAL_UNITS:
        yield (
            f"depth shows a head of human size only once it is multiplied by about {unit:g}: "
            "give the mm per unit with `depth_scale`",
            meaning(values * unit),
        )
    if frame.camera:
        yield (
            f"`fx` is {frame.focal:.0f}, at which the head is too "
            f"{'small' if ratio > 1 else 'large'} for a person's: "
            "give the intrinsics of this resolution",
            replace(frame, camera=Camera.centred(frame.focal / ratio, *frame.size)),
        )


def _round_unit(ratio: float) -> float:
    """The usual unit that is near a measured factor, or else that factor in two digits."""
    nearest = min(USUAL_UNITS, key=lambda unit: abs(np.log(unit / ratio)))
    return nearest if 0.8 < nearest / ratio < 1.25 else float(f"{ratio:.2g}")


def _around(frame: Frame, depth: np.ndarray, landmarks: np.ndarray) -> tuple[Frame, np.ndarray]:
    """The head's part of `depth`, as a frame of its own, and the landmarks in that."""
    box = box_around(landmarks)
    margin = 0.4 * (box[2] - box[0])
    (left, top), (right, bottom) = (
        corner.clip(0).astype(int) for corner in (box[:2] - margin, box[2:] + margin + 1)
    )
    camera = frame.camera and frame.camera._replace(
        cx=frame.camera.cx - left, cy=frame.camera.cy - top
    )
    return Frame(None, depth[top:bottom, left:right], camera, frame.metric), landmarks - (left, top)


def _distance(frame: Frame, landmarks: np.ndarray) -> float | None:
    return frame.distance_at(landmarks.mean(axis=0), 25 * _pixels_per_mm(landmarks))


def _pixels_per_mm(landmarks: np.ndarray) -> float:
    left_eye, right_eye, _, left, right = (complex(*point) for point in landmarks.tolist())
    # Turning shortens one of the two spans and nodding the other, so the larger is the truer.
    return max(
        abs(left_eye - right_eye) / EYES_APART_MM,
        abs(left_eye + right_eye - left - right) / 2 / EYES_TO_MOUTH_MM,
        1e-6,
    )
