"""A morphable head: a neutral mesh, plus shapes for identity and expression.

Heads share one frame, in mm and with the camera's axes: the origin is inside the skull, the
eyes are near (+-31, -34, -92), the nose tip near (0, -4, -131) and the chin near (0, 76, -104).
"""

from dataclasses import dataclass

import numpy as np

from stages.synth.mesh import ramp, spot


@dataclass(frozen=True, eq=False)
class FaceModel:
    """A person is `neutral` plus the `identity` shapes, each times a draw from N(0, 1)."""

    neutral: np.ndarray
    """Vertices (n, 3)."""
    triangles: np.ndarray
    identity: np.ndarray
    """Displacements (k, n, 3)."""
    expressions: dict[str, np.ndarray]
    """Displacements (n, 3) at full strength, named as in ICT-FaceKit."""
    landmarks: np.ndarray
    """Vertex numbers (5, 2): each landmark lies midway between two vertices."""

    def coarser(self, spacing: float) -> "FaceModel":
        """The model with vertices about `spacing` mm apart merged, which renders faster."""
        # Lips touch at rest, but must still be able to part.
        places = np.hstack([self.neutral, self.expressions["jawOpen"] / 2]) / spacing
        _, kept, merged = np.unique(places.round(), return_index=True, return_inverse=True, axis=0)
        triangles = merged[self.triangles].astype(np.int32)
        whole = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
        return FaceModel(
            self.neutral[kept],
            triangles[whole],
            np.ascontiguousarray(self.identity[:, kept]),
            {name: shape[kept] for name, shape in self.expressions.items()},
            merged[self.landmarks],
        )


def local_shapes(neutral: np.ndarray, count: int, height: float) -> np.ndarray:
    """Identity shapes (count, n, 3) that each push one patch of the face about `height` mm."""
    rng = np.random.default_rng(0)
    outward = neutral / np.linalg.norm(neutral, axis=1, keepdims=True)
    shapes = []
    for index in range(count):
        size = rng.uniform(7, 26)
        wide, tall = size * rng.uniform(0.7, 1.4, 2)
        patch = spot(neutral, abs(rng.normal(0, 36)), rng.uniform(-85, 85), wide, tall)
        side = np.tanh(neutral[:, 0] / 15)
        if index % 8 == 0:  # No face is quite symmetric.
            patch = patch * side
        slide = rng.normal(0, 0.5, 2)
        push = outward + np.outer(side, (slide[0], 0, 0)) + (0, slide[1], 0)
        shapes.append(patch[:, None] * push * height * np.sqrt(size / 15))
    return np.array(shapes, np.float32)


def head_share(points: np.ndarray) -> np.ndarray:
    """How far each point follows the head: 1 above the jaw line, 0 from the collar down."""
    return ramp(points[:, 1] + 0.35 * points[:, 2], 135, 60)
