"""Finds the pose of a head by fitting the template to its points.

Gauss-Newton steps reduce each point's robustly weighted distance from the template's surface,
and, weakly, the landmarks' distance from the template's. The template may bend along its own
shapes, or a broad face seen from one side would be taken for an average one that has moved.
"""

from typing import NamedTuple

import numpy as np

from stages.models.depth.chart import COLUMNS, ROWS, MeanFace, compiled, locate

POSE = 8
"""Unknowns: three turns, three shifts, and the logarithms of the scale across and in depth."""
LANDMARK_MM = 5.0
"""How far a landmark is expected to be off."""
POINTS_WORTH = 90.0
"""Errors of neighbouring points go together, so all of them count as this many."""
ROUGH_MM, CLOSE_MM, FINAL_MM = (np.array(mm, float) for mm in ((25, 16, 10), (9, 7), (7, 5, 4, 4)))
"""For each step, the distance beyond which a point counts for little."""

YAWS, PITCHES = np.linspace(-1.8, 1.8, 19), np.linspace(-1.0, 1.0, 11)
STARTS = ((0, 0), (2, 0), (-2, 0), (0, 2), (0, -2))
"""Steps in yaw and pitch from the angles that the landmarks suggest."""


def _turns() -> np.ndarray:
    """The rotation from head to view for each of `YAWS` and `PITCHES`."""
    yaw, pitch = np.meshgrid(YAWS, PITCHES, indexing="ij")
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    entries = [cy, sy * sp, -sy * cp, 0 * cy, cp, sp, sy, -cy * sp, cy * cp]
    return np.stack(entries, axis=-1).reshape(*yaw.shape, 3, 3)


TURNS = _turns()


class Pose(NamedTuple):
    """Where the head is."""

    state: np.ndarray
    """(5, 3): the rows of a turn, a shift, and scales. A point of the view lies at
    `turn @ (point * scales) + shift` in the head."""
    merit: float
    """From 0 to 1: the share of the points that lie on the face."""


def fit(points: np.ndarray, marks: np.ndarray, template: MeanFace, scale_sigma: np.ndarray) -> Pose:
    """The pose of the head in points (3, n) of a view that looks along Z at the face.

    `marks` (5, 2) are the landmarks' X and Y. `scale_sigma` is the standard deviation of the
    logarithm of the points' scale, across and in depth.
    """
    few = np.ascontiguousarray(points[:, :: max(points.shape[1] // 130, 1)])
    nearest = np.argsort(few[0] ** 2 + few[1] ** 2)[: few.shape[1] // 6 + 1]
    surface = sorted(few[2, nearest].tolist())[len(nearest) // 2]
    state, merit = _fit(points, few, surface, marks, *template, scale_sigma)
    return Pose(state, merit)


@compiled
def _fit(
    points: np.ndarray,
    few: np.ndarray,
    surface: float,
    marks: np.ndarray,
    cells: np.ndarray,
    template_marks: np.ndarray,
    scale_sigma: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Try each start on a few points, and refine the best. One call, so threads seldom wait."""
    likeliest, yaw, pitch = -1.0, 2, 2
    for i in range(2, len(YAWS) - 2):
        for j in range(2, len(PITCHES) - 2):
            likeness = _overlap(TURNS[i, j], marks, template_marks)[2]
            if likeness > likeliest:
                likeliest, yaw, pitch = likeness, i, j
    given = (marks, cells, template_marks, scale_sigma)
    best, best_merit = np.ones((5, 3)), -1.0
    for across, down in STARTS:
        depth = surface + 4 + 12 * abs(YAWS[yaw + across])
        state = _start(TURNS[yaw + across, pitch + down], depth, marks, template_marks)
        merit = _descend(state, few, *given, ROUGH_MM, np.zeros(0))
        if merit > best_merit:
            best, best_merit = state, merit
    _descend(best, few, *given, CLOSE_MM, np.zeros(0))
    return best, _descend(best, points, *given, FINAL_MM, np.zeros(cells.shape[2] - 5))


@compiled
def _overlap(
    turn: np.ndarray, marks: np.ndarray, template_marks: np.ndarray
) -> tuple[float, float, float]:
    """The cosine and sine of the roll that lays the turned landmarks on `marks`, and how well."""
    along = aside = size = 0.0
    for mark in range(5):
        x = y = 0.0
        for axis in range(3):
            offset = template_marks[mark, axis] - _middle(template_marks, axis)
            x, y = x + turn[0, axis] * offset, y + turn[1, axis] * offset
        along += x * marks[mark, 0] + y * marks[mark, 1]
        aside += x * marks[mark, 1] - y * marks[mark, 0]
        size += x * x + y * y
    length = np.sqrt(along * along + aside * aside) + 1e-12
    return along / length, aside / length, length / np.sqrt(size)


@compiled
def _middle(marks: np.ndarray, axis: int) -> float:
    return (marks[0, axis] + marks[1, axis] + marks[2, axis] + marks[3, axis] + marks[4, axis]) / 5


@compiled
def _start(
    turn: np.ndarray, depth: float, marks: np.ndarray, template_marks: np.ndarray
) -> np.ndarray:
    """The state that puts the turned template's landmarks on the given ones, at this depth."""
    cos, sin, _ = _overlap(turn, marks, template_marks)
    state = np.ones((5, 3))
    for axis in range(3):
        across = state[axis, 0] = turn[0, axis] * cos - turn[1, axis] * sin
        down = state[axis, 1] = turn[0, axis] * sin + turn[1, axis] * cos
        away = state[axis, 2] = turn[2, axis]
        moved = across * _middle(marks, 0) + down * _middle(marks, 1) + away * depth
        state[3, axis] = _middle(template_marks, axis) - moved
    return state


@compiled
def to_chart(state: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For points (3, n) of the view: X, Y and Z in the head, then column, row and radius."""
    placed = np.empty((6, points.shape[1]), np.float32)
    for axis in range(3):
        a, b = state[axis, 0] * state[4, 0], state[axis, 1] * state[4, 1]
        c, shift = state[axis, 2] * state[4, 2], state[3, axis]
        for i in range(points.shape[1]):
            placed[axis, i] = a * points[0, i] + b * points[1, i] + c * points[2, i] + shift
    for i in range(points.shape[1]):
        placed[3, i], placed[4, i], placed[5, i] = locate(placed[0, i], placed[1, i], placed[2, i])
    return placed


@compiled
def _descend(
    state: np.ndarray,
    points: np.ndarray,
    marks: np.ndarray,
    cells: np.ndarray,
    template_marks: np.ndarray,
    scale_sigma: np.ndarray,
    reaches: np.ndarray,
    shape: np.ndarray,
) -> float:
    """Improve the state and shape in place, by one step for each reach, and return the merit."""
    shapes, unknowns, merit = len(shape), POSE + len(shape), 0.0
    for reach in reaches:
        # One equation a column: its slope for each unknown, then its error.
        slopes = np.zeros((unknowns + 1, points.shape[1] + 10), np.float32)
        merit = _surface_equations(state, points, cells, shape, reach, slopes)
        merit *= 1 - 0.15 * _landmark_equations(state, marks, template_marks, slopes)
        system = np.zeros((unknowns, unknowns + 1))
        for j in range(unknowns):
            for k in range(j, unknowns + 1):
                total = np.float32(0)
                for i in range(slopes.shape[1]):
                    total += slopes[j, i] * slopes[k, i]
                system[j, k] = total
        for k in range(3):  # Keeps a step short where the data says little.
            system[k, k] += 10
            system[3 + k, 3 + k] += 1e-3
        for k in range(2):
            system[6 + k, 6 + k] += 1 / (scale_sigma[k] * scale_sigma[k])
            system[6 + k, unknowns] += np.log(state[4, 1 + k]) / (scale_sigma[k] * scale_sigma[k])
        for k in range(shapes):
            system[POSE + k, POSE + k] += 1
            system[POSE + k, unknowns] += shape[k]
        excess = _solve(system)
        _take_back(state, excess)
        for k in range(shapes):
            shape[k] -= excess[POSE + k]
    return merit


@compiled
def _surface_equations(
    state: np.ndarray,
    points: np.ndarray,
    cells: np.ndarray,
    shape: np.ndarray,
    reach: float,
    slopes: np.ndarray,
) -> float:
    """Fill in one equation a point, and return the share of the points that fit."""
    placed, count = to_chart(state, points), points.shape[1]
    gain, merit = np.sqrt(POINTS_WORTH / count) * 2.5 / reach, 0.0
    for i in range(count):
        x, y, z = placed[0, i], placed[1, i], placed[2, i]
        u, v, radius = placed[3, i], placed[4, i], placed[5, i]
        if not (0 <= u < COLUMNS - 1 and 0 <= v < ROWS - 1):
            continue
        row, column, top, left = int(v + 0.5), int(u + 0.5), int(v), int(u)
        trust = cells[row, column, 4]
        if trust == 0:
            continue
        nx, ny, nz = cells[row, column, 1], cells[row, column, 2], cells[row, column, 3]
        upper, lower = cells[top, left, 0], cells[top + 1, left, 0]
        upper += (u - left) * (cells[top, left + 1, 0] - upper)
        lower += (u - left) * (cells[top + 1, left + 1, 0] - lower)
        expected = upper + (v - top) * (lower - upper)
        for k in range(len(shape)):
            expected += shape[k] * cells[row, column, 5 + k]
        slant = max((nx * x + ny * y + nz * z) / radius, 0.3)
        error = (radius - expected) * slant
        closeness = reach * reach / (reach * reach + error * error)
        away = nx * state[0, 2] + ny * state[1, 2] + nz * state[2, 2]
        if away > 0.15:  # The camera cannot have seen this side of the head.
            closeness *= 0.3
        merit += closeness * closeness * min(4 * trust, 1.0)
        weight = gain * trust * closeness
        _rigid_slopes(slopes, i, x, y, z, weight * nx, weight * ny, weight * nz)
        outward = nx * (x - state[3, 0]) + ny * (y - state[3, 1]) + nz * (z - state[3, 2])
        in_depth = away * points[2, i] * state[4, 2]
        # Shrinking the points shrinks their errors too, and must earn nothing by that.
        slopes[6, i] = weight * (outward - in_depth - error * (1 - away * away))
        slopes[7, i] = weight * (in_depth - error * away * away)
        for k in range(len(shape)):
            slopes[POSE + k, i] = -weight * slant * cells[row, column, 5 + k]
        slopes[POSE + len(shape), i] = weight * error
    return merit / count


@compiled
def _landmark_equations(
    state: np.ndarray, marks: np.ndarray, template_marks: np.ndarray, slopes: np.ndarray
) -> float:
    """Fill in the last ten equations, and return the share of them that are far off."""
    misplaced = 0.0
    for mark in range(5):
        x, y, z = template_marks[mark, 0], template_marks[mark, 1], template_marks[mark, 2]
        for axis in range(2):
            nx, ny, nz = state[0, axis], state[1, axis], state[2, axis]
            given = marks[mark, axis] * state[4, axis]
            error = given + nx * (state[3, 0] - x) + ny * (state[3, 1] - y) + nz * (state[3, 2] - z)
            closeness = 1 / (1 + (error / (2.5 * LANDMARK_MM)) ** 2)
            misplaced += (1 - closeness) / 10
            weight, i = np.sqrt(closeness) / LANDMARK_MM, slopes.shape[1] - 10 + 2 * mark + axis
            _rigid_slopes(slopes, i, x, y, z, weight * nx, weight * ny, weight * nz)
            slopes[6, i], slopes[-1, i] = weight * given, weight * error
    return misplaced


@compiled
def _rigid_slopes(
    slopes: np.ndarray, i: int, x: float, y: float, z: float, nx: float, ny: float, nz: float
) -> None:
    """How far each small turn and shift moves the point (x, y, z) along (nx, ny, nz)."""
    slopes[0, i], slopes[1, i], slopes[2, i] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
    slopes[3, i], slopes[4, i], slopes[5, i] = nx, ny, nz


@compiled
def _solve(system: np.ndarray) -> np.ndarray:
    """Solve positive definite equations, given as their upper triangle and right-hand column.

    Numba's own solver would load SciPy and start its BLAS threads in every process.
    """
    size = len(system)
    for j in range(size):
        for row in range(j + 1, size):
            factor = system[j, row] / system[j, j]
            for k in range(row, size + 1):
                system[row, k] -= factor * system[j, k]
    solution = np.zeros(size)
    for j in range(size - 1, -1, -1):
        rest = system[j, size]
        for k in range(j + 1, size):
            rest -= system[j, k] * solution[k]
        solution[j] = rest / system[j, j]
    return solution


@compiled
def _take_back(state: np.ndarray, excess: np.ndarray) -> None:
    """Undo small turns about X, Y and Z, shifts, and changes of scale."""
    for axis in range(3):
        cos, sin, j, k = np.cos(excess[axis]), np.sin(excess[axis]), (axis + 1) % 3, (axis + 2) % 3
        for i in range(3):
            a, b = state[j, i], state[k, i]
            state[j, i], state[k, i] = cos * a + sin * b, cos * b - sin * a
        a, b = state[3, j], state[3, k]
        state[3, j], state[3, k] = cos * a + sin * b, cos * b - sin * a
    for axis in range(3):
        state[3, axis] -= excess[3 + axis]
        state[4, axis] *= np.exp(-min(max(excess[6 + axis // 2], -0.3), 0.3))
