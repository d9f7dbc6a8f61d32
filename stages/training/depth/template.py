"""Derives the template, and the shape that the embedder is taught to see, from a face model."""

import numpy as np

from stages.geometry.camera import Camera
from stages.models.depth.chart import CENTRE, COLUMNS, ROWS, MeanFace, directions
from stages.models.depth.fitting import to_chart
from stages.synth import FaceModel
from stages.synth.mesh import ramp, spot
from stages.synth.raster import rasterise

IDENTITY_SHAPES, EXPRESSION_SHAPES = 14, 2


def build_template(model: FaceModel) -> MeanFace:
    """The model's neutral face on the chart, with its main identity and expression shapes."""
    radii = _radii(model, model.neutral)
    points = radii[..., None] * directions()
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    trust = _trust(points)
    identity = _main_shapes(_changes(model, model.identity, points, normals), trust)
    moves = 0.3 * np.array(list(model.expressions.values()))
    expression = _main_shapes(_changes(model, moves), trust)
    shapes = [*identity[:IDENTITY_SHAPES], *expression[:EXPRESSION_SHAPES]]
    cells = np.dstack([radii, normals, trust, *shapes]).astype(np.float32)
    return MeanFace(cells, model.neutral[model.landmarks].mean(axis=1).astype(float) - CENTRE)


def shape_axes(model: FaceModel, template: MeanFace) -> np.ndarray:
    """The matrix from a person's code to the principal components of their face, in mm."""
    points = template.cells[..., :1] * directions()
    changes = _changes(model, model.identity, points, template.cells[..., 1:4])
    weighted = (changes * (template.cells[..., 4] > 0.1)).reshape(len(changes), -1)
    axes, sizes, _ = np.linalg.svd(weighted, full_matrices=False)
    return (axes * sizes / np.sqrt((template.cells[..., 4] > 0.1).sum())).astype(np.float32)


def _radii(model: FaceModel, vertices: np.ndarray) -> np.ndarray:
    """The outermost surface along each cell's direction."""
    to_centre = np.vstack([np.eye(3), np.negative(CENTRE), np.ones(3)])
    column, row, radius = to_chart(to_centre, np.ascontiguousarray(vertices.T))[3:]
    # The z-buffer keeps the nearest surface, so the outermost is put nearest.
    flat = np.column_stack([column, row, np.ones_like(row)]) * (5000 - radius[:, None])
    in_front = vertices[:, 2] - CENTRE[2] < 0.93 * radius
    triangles = model.triangles[in_front[model.triangles].all(axis=1)]
    _, image = rasterise(flat, triangles, radius[:, None], Camera(1, 1, 0, 0), (COLUMNS, ROWS))
    return np.where(image[..., 0] > 0, image[..., 0], 100)


def _trust(points: np.ndarray) -> np.ndarray:
    """Highest on the bony middle of the face; none where hair, ears or collars may be."""
    flat = points.reshape(-1, 3) + CENTRE
    _, y, z = flat.T
    face = ramp(y, -108, -65) * ramp(z, -12, -55) * ramp(y + 0.45 * z, 55, 35)
    trust = face * (1 - 0.5 * ramp(y, 10, 45)) * (1 - 0.5 * spot(flat, 0, 38, 25, 14))
    return np.where(trust > 0.02, trust, 0).reshape(ROWS, COLUMNS)


def _changes(
    model: FaceModel,
    shapes: np.ndarray,
    points: np.ndarray | None = None,
    normals: np.ndarray | None = None,
) -> np.ndarray:
    """What each shape does to the radii; given the surface, less what a rigid motion does."""
    changes = np.array(
        [_radii(model, model.neutral + s) - _radii(model, model.neutral - s) for s in shapes]
    )
    changes = (changes / 2).clip(-12, 12)
    if points is None or normals is None:
        return changes
    slant = np.maximum((normals * directions()).sum(axis=-1, keepdims=True), 0.3)
    rigid = (np.dstack([normals, np.cross(points, normals)]) / slant).reshape(-1, 6)
    weights = (_trust(points)[..., None] * slant).reshape(-1, 1)
    motion = np.linalg.lstsq(rigid * weights, changes.reshape(len(shapes), -1).T * weights)[0]
    return changes - (rigid @ motion).T.reshape(changes.shape)


def _main_shapes(changes: np.ndarray, trust: np.ndarray) -> np.ndarray:
    axes = np.linalg.svd((changes * trust).reshape(len(changes), -1), full_matrices=False)[0]
    return np.tensordot(axes.T, changes, 1)
