"""The z-buffer, and the other loops over triangles."""

import numpy as np

from stages.core.kernels import kernel
from stages.geometry.camera import Camera

NEAR_MM = 20.0


def rasterise(
    points: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    camera: Camera,
    size: tuple[int, int],
) -> tuple[np.ndarray, np.ndarray]:
    """Depth (h, w) of the nearest surface, 0 where there is none, and its values (h, w, k).

    `values` (n, k) belong to the vertices and are interpolated with correct perspective.
    Both sides of a triangle are drawn. One that reaches behind the lens is left out.
    """
    points = np.ascontiguousarray(points, np.float32)
    values = np.ascontiguousarray(values, np.float32)
    return _rasterise(points, triangles, values, np.array(camera, np.float64), *size)


@kernel(fastmath=True)
def _rasterise(
    points: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    lens: np.ndarray,
    width: int,
    height: int,
) -> tuple[np.ndarray, np.ndarray]:
    screen = np.zeros((len(points), 3))
    for i in range(len(points)):
        if points[i, 2] > NEAR_MM:
            screen[i, 2] = 1.0 / points[i, 2]
            screen[i, 0] = points[i, 0] * screen[i, 2] * lens[0] + lens[2]
            screen[i, 1] = points[i, 1] * screen[i, 2] * lens[1] + lens[3]
    depth = np.zeros((height, width), np.float32)
    image = np.zeros((height, width, values.shape[1]), np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, bx, cx = screen[a, 0], screen[b, 0], screen[c, 0]
        ay, by, cy = screen[a, 1], screen[b, 1], screen[c, 1]
        left = max(int(np.ceil(min(ax, bx, cx))), 0)
        right = min(int(np.floor(max(ax, bx, cx))), width - 1)
        top = max(int(np.ceil(min(ay, by, cy))), 0)
        bottom = min(int(np.floor(max(ay, by, cy))), height - 1)
        if left > right or top > bottom:
            continue
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-12 or min(screen[a, 2], screen[b, 2], screen[c, 2]) == 0:
            continue
        per_area = 1 / area
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                wa = ((bx - x) * (cy - y) - (cx - x) * (by - y)) * per_area
                wb = ((cx - x) * (ay - y) - (ax - x) * (cy - y)) * per_area
                wc = 1.0 - wa - wb
                if min(wa, wb, wc) < -1e-7:
                    continue
                wa, wb, wc = wa * screen[a, 2], wb * screen[b, 2], wc * screen[c, 2]
                z = 1.0 / (wa + wb + wc)
                if depth[y, x] == 0 or z < depth[y, x]:
                    depth[y, x] = z
                    for k in range(values.shape[1]):
                        mixed = wa * values[a, k] + wb * values[b, k] + wc * values[c, k]
                        image[y, x, k] = mixed * z
    return depth, image


@kernel(fastmath=True)
def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Unit normals (n, 3): the area-weighted mean over the triangles at each vertex."""
    normals = np.zeros_like(points)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
            cross -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
            normals[a, axis] += cross
            normals[b, axis] += cross
            normals[c, axis] += cross
    for v in range(len(points)):
        length = np.sqrt(normals[v, 0] ** 2 + normals[v, 1] ** 2 + normals[v, 2] ** 2) + 1e-12
        for axis in range(3):
            normals[v, axis] /= length
    return normals
