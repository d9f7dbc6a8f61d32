"""InsightFace's SCRFD face detector (Guo et al., arXiv 2105.04714), run on any view of a frame."""

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.face import Face
from stages.models.runtime.sessions import OnnxModel

STRIDES = (8, 16, 32)
ANCHORS_PER_CELL = 2
OVERLAP_LIMIT = 0.4


def detect(
    network: OnnxModel, view: np.ndarray, transform: np.ndarray, threshold: float
) -> list[Face]:
    """The faces in a view, best first, in the pixels of the frame that `transform` made it from.

    The view is upright, and its sides are multiples of 32.
    """
    outputs = network(cv2.dnn.blobFromImage(view, 1 / 128, mean=(127.5,) * 3))
    scores, points = [], []
    for level, stride in enumerate(STRIDES):
        score, distances, offsets = outputs[level :: len(STRIDES)]
        hits = np.flatnonzero(score >= threshold)
        if len(hits):
            row, column = np.divmod(hits // ANCHORS_PER_CELL, view.shape[1] // stride)
            corners = distances.reshape(-1, 2, 2)[hits] * [[-1], [1]]
            steps = np.concatenate([corners, offsets.reshape(-1, 5, 2)[hits]], axis=1)
            points.append((np.column_stack([column, row])[:, None] + steps) * stride)
            scores.append(score.ravel()[hits])
    if not scores:
        return []
    found, score = warp.apply(warp.invert(transform), np.concatenate(points)), np.hstack(scores)
    rectangles = np.hstack([found[:, 0], found[:, 1] - found[:, 0]])
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), score.tolist(), 0, OVERLAP_LIMIT)
    return [Face(found[n, :2].ravel(), found[n, 2:], float(score[n])) for n in kept]
