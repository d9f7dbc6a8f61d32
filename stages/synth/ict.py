"""Reads ICT-FaceKit (USC Institute for Creative Technologies, MIT licence)."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from stages.errors import ModelError
from stages.synth.face_model import FaceModel, local_shapes

NEUTRAL = "generic_neutral_mesh.obj"
TO_HEAD_FRAME = np.array([10, -10, -10], np.float32)
"""The kit is in cm, with Y up and Z towards the viewer."""
VISIBLE = {"M_Face", "M_BackHead", "M_GumsTongue", "M_ScleraLeft", "M_ScleraRight"}
FIVE_OF_68 = ((37, 40), (44, 47), (30, 30), (48, 48), (54, 54))


@cache
def load_ict(folder: Path) -> FaceModel:
    """The model in a copy of ICT-FaceKit, or in its `FaceXModel` folder.

    Small local shapes are added to the kit's own, since real faces leave the span of those.
    """
    found = next(iter(sorted(folder.rglob(NEUTRAL))), None)
    if found is None:
        raise ModelError(f"{folder} holds no {NEUTRAL}: name an unpacked copy of ICT-FaceKit")
    try:
        return _read(found.parent)
    except (OSError, ValueError, KeyError, IndexError) as error:
        raise ModelError(f"the ICT-FaceKit in {found.parent} is damaged: {error}") from error


def _read(folder: Path) -> FaceModel:
    index = json.loads((folder / "vertex_indices.json").read_bytes())
    used, triangles = np.unique(_triangles(folder / NEUTRAL), return_inverse=True)
    neutral = _vertices(folder / NEUTRAL)[used]

    def shape(path: Path) -> np.ndarray:
        return _vertices(path)[used] - neutral

    identity = [shape(path) for path in sorted(folder.glob("identity*.obj"))]
    if not identity:
        raise ValueError("it has no identity*.obj")
    landmarks = np.array(index["idx_to_landmark_verts"])[np.array(FIVE_OF_68)]
    return FaceModel(
        neutral,
        triangles.reshape(-1, 3).astype(np.int32),
        np.concatenate([identity, local_shapes(neutral, 64, 0.6)]),
        {name: shape(folder / f"{name}.obj") for name in index["expressions"]},
        np.searchsorted(used, landmarks),
    )


def _vertices(path: Path) -> np.ndarray:
    lines = [line for line in path.read_text("utf-8").splitlines() if line.startswith("v ")]
    if not lines:
        raise ValueError(f"{path.name} has no vertices")
    return np.loadtxt(lines, np.float32, usecols=(1, 2, 3), ndmin=2) * TO_HEAD_FRAME


def _triangles(path: Path) -> np.ndarray:
    triangles, visible = [], True
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("usemtl "):
            visible = line.split()[1] in VISIBLE
        elif line.startswith("f ") and visible:
            first, *rest = (int(corner.split("/")[0]) - 1 for corner in line.split()[1:])
            triangles += [(first, rest[i], rest[i + 1]) for i in range(len(rest) - 1)]
    return np.array(triangles, np.int32)
