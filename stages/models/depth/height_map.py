"""The embedder's input: how far a face stands out from the average one, whatever its pose."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import CROP_SIZE, Crop, box_around, landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.geometry.truncation import face_limits
from stages.models.depth.chart import COLUMNS, ROWS, MeanFace, compiled
from stages.models.depth.fitting import fit, to_chart

LIMIT_MM = 40.0
"""What is further than this from the average face is not part of a head."""
FACE_MM = 88.0
"""The pose is fitted to the points within this distance of the landmarks' middle."""
HEAD_MM = 190.0
FIT_SPACING_MM = 5.3
MIN_POINTS = 40
USUAL_DISTANCE_MM = 900.0
USUAL_SPREAD_MM = 27.0
"""Between the 10th and 80th percentile of depth over the middle of a face."""


@dataclass(frozen=True)
class HeightMap:
    """A face's fit to the template, and its place on the chart, which is drawn only on demand."""

    _sums: Callable[[], np.ndarray]
    merit: float
    """From 0 to 1: the share of the points around the landmarks that fit a face."""
    turn: np.ndarray
    """The rotation (3, 3) from the line of sight's frame to the head's."""
    offset: float
    """In mm, across the line of sight: how far the fitted landmarks are from the given ones."""

    @cached_property
    def image(self) -> np.ndarray:
        """int8 (2, ROWS, COLUMNS): companded height over the template, and how densely seen."""
        sums = self._sums()
        # Points lie far apart on surfaces that are seen edge-on, so cells borrow from neighbours.
        return _levels(cv2.scaleAdd(cv2.GaussianBlur(sums, (7, 3), 1.6, sigmaY=0.8), 0.15, sums))

    @property
    def degrees(self) -> float:
        """How far the face is turned from the camera, in yaw and pitch together."""
        return math.degrees(math.acos(min(max(self.turn[2, 2], -1), 1)))


def crop_at(frame: Frame, landmarks: np.ndarray) -> Crop:
    """The depth of the face at these landmarks, cut out as `align` does by default."""
    distance = frame.distance_at(landmarks.mean(axis=0), np.ptp(box_around(landmarks)[::2]) / 5)
    limits = face_limits(distance or 0) if frame.metric else (0.0, 255.0)
    alone = Frame(None, frame.depth, frame.camera, frame.metric)
    return cut_crop(alone, landmarks, landmark_transform(landmarks, CROP_SIZE), CROP_SIZE, limits)


def height_map_of(crop: Crop, template: MeanFace) -> HeightMap | None:
    """The height map of a crop's face, or None if it has too little depth."""
    if crop.depth is None:
        return None
    rays = None
    if crop.camera and crop.measured:
        fx, fy, cx, cy = crop.camera
        rays = (warp.invert(crop.transform) - ((0, 0, cx), (0, 0, cy))) / ((fx,), (fy,))
    return height_map(crop.depth, crop.landmarks, template, crop.mm_per_pixel, rays, crop.metric)


def height_map(
    depth: np.ndarray,
    landmarks: np.ndarray,
    template: MeanFace,
    mm_per_pixel: float,
    rays: np.ndarray | None = None,
    metric: bool = True,
) -> HeightMap | None:
    """The height map of the face at the landmarks, or None if there is too little depth there.

    `rays` (2, 3) takes a pixel (x, y, 1) to its X/Z and Y/Z in the camera's frame. Without it,
    `mm_per_pixel` is taken as a guess and refined. Depth that is not `metric` may have any unit,
    and may grow towards the camera or away from it.
    """
    middle = landmarks.mean(axis=0)
    reach = max(round(40 / mm_per_pixel), 1)
    x, y = middle.round().astype(int).clip(0)
    inner = depth[max(y - reach, 0) : y + reach : 2, max(x - reach, 0) : x + reach : 2]
    inner = np.sort(inner[inner > 0])
    if len(inner) < 10:
        return None
    near, level, far = (float(inner[int(share * len(inner))]) for share in (0.1, 0.5, 0.8))
    if metric:
        distance, units = level, [1.0]
        scale_sigma = np.array([0.1 if rays is None else 1e-4, 1e-4])
    elif far > near:
        distance, units = (
            USUAL_DISTANCE_MM,
            [sign * USUAL_SPREAD_MM / (far - near) for sign in (1, -1)],
        )
        scale_sigma, rays = np.array([0.04, 0.5]), None
    else:
        return None
    if rays is None:
        rays = np.column_stack([np.eye(2), -middle]) * (mm_per_pixel / distance)

    view = _view(rays, middle)
    sight = np.column_stack([landmarks, np.ones(5)]) @ view.T
    marks = sight[:, :2] / sight[:, 2:]
    along = distance * float(view[2] @ (*middle, 1))
    stride = max(round(FIT_SPACING_MM / mm_per_pixel), 1)
    best = None
    for unit in units:
        gauge = np.array([unit, distance - unit * level, along])
        points = _points(depth, view, gauge, stride, FACE_MM)
        if points.shape[1] >= MIN_POINTS:
            pose = fit(points, marks * along, template, scale_sigma)
            if best is None or pose.merit > best[0].merit:
                best = pose, gauge
    if best is None:
        return None
    (state, merit), gauge = best
    stride = max(int(1.5 / mm_per_pixel), 1)
    area = (warp.scale_of(rays) * distance * state[4, 0] * stride) ** 2
    sums = partial(_unwrap, depth, view, gauge, stride, state, template.cells, area)
    apart = (template.landmarks - state[3]) @ state[:3, :2] - marks * (along * state[4, 0])
    return HeightMap(sums, merit, state[:3], math.sqrt(np.square(apart).sum() / 5))


def _view(rays: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """Takes a pixel (x, y, 1) to its point at depth 1, in a frame whose Z goes through `middle`."""
    x, y = (rays @ (*middle, 1)).tolist()
    axes = ((1, 0, -x), (-x * y, 1 + x * x, -y), (x, y, 1))
    unit = [[value / math.hypot(*axis) for value in axis] for axis in axes]
    return np.array(unit) @ (*rays, (0, 0, 1))


@compiled
def _points(
    depth: np.ndarray, view: np.ndarray, gauge: np.ndarray, stride: int, radius: float
) -> np.ndarray:
    """The points (3, n) within `radius` of the line of sight, measured from the face.

    `gauge` holds the factor and offset that turn a depth value into mm, and the face's range.
    """
    points = np.empty(
        (3, (depth.shape[0] // stride + 1) * (depth.shape[1] // stride + 1)), np.float32
    )
    count = np.uint32(0)
    (ax, bx, cx), (ay, by, cy), (az, bz, cz) = view
    unit, zero, along = gauge
    for row in range(0, depth.shape[0], stride):
        for column in range(0, depth.shape[1], stride):
            value = depth[np.uint32(row), np.uint32(column)]
            mm = value * unit + zero
            x = points[0, count] = (ax * column + bx * row + cx) * mm
            y = points[1, count] = (ay * column + by * row + cy) * mm
            z = points[2, count] = (az * column + bz * row + cz) * mm - along
            near = (x * x + y * y < radius * radius) & (abs(z) < radius)
            count = np.uint32(count + ((value > 0) & near))
    return points[:, :count].copy()


@compiled
def _unwrap(
    depth: np.ndarray,
    view: np.ndarray,
    gauge: np.ndarray,
    stride: int,
    state: np.ndarray,
    cells: np.ndarray,
    area: float,
) -> np.ndarray:
    """Each cell's summed height and area, from points that each cover `area` square mm."""
    placed = to_chart(state, _points(depth, view, gauge, stride, HEAD_MM))
    sums = np.zeros((ROWS + 2, COLUMNS + 2, 2), np.float32)
    for i in range(placed.shape[1]):
        u, v, radius = placed[3, i] + np.float32(1), placed[4, i] + np.float32(1), placed[5, i]
        if not (0.5 < u < COLUMNS + 0.5 and 0.5 < v < ROWS + 0.5):
            continue
        if abs(radius - cells[np.uint32(v - 0.5), np.uint32(u - 0.5), 0]) > LIMIT_MM:
            continue
        row, column = np.uint32(v), np.uint32(u)
        lower, right = np.float32(area) * (v - np.float32(row)), u - np.float32(column)
        for down, share in ((0, np.float32(area) - lower), (1, lower)):
            for across, weight in ((0, share - share * right), (1, share * right)):
                sums[np.uint32(row + down), np.uint32(column + across), 0] += weight * radius
                sums[np.uint32(row + down), np.uint32(column + across), 1] += weight
    for y in range(ROWS):
        for x in range(COLUMNS):
            sums[y + 1, x + 1, 0] -= sums[y + 1, x + 1, 1] * cells[y, x, 0]
    return sums[1:-1, 1:-1]


@compiled
def _levels(sums: np.ndarray) -> np.ndarray:
    """A height map from each cell's summed height and area."""
    image = np.empty((2, ROWS, COLUMNS), np.int8)
    for y in range(ROWS):
        for x in range(COLUMNS):
            area = sums[y, x, 1]
            height = sums[y, x, 0] / (area + 1e-3)
            image[0, y, x] = np.rint(160 * height / (abs(height) + 16)) * (area > 0.1)
            image[1, y, x] = np.rint(min(24 * np.sqrt(area), 127)) * (area > 0.1)
    return image
