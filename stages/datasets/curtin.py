"""CurtinFaces: `01/01.mat`, each a point cloud `d` of X, Y, Z, R, G, B, column by column."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from stages.datasets.capture import Capture, Format, Pictures, ReadOptions, Sensor
from stages.datasets.layout import find
from stages.errors import CaptureError
from stages.formats.images import clean_depth
from stages.formats.matfile import read_matrix
from stages.formats.tree import Content, read, required

WIDTH, HEIGHT = 640, 480
MAX_EXPANDED_BYTES = 64 << 20
_STEP = 8
_CONDITIONS = ((1, "frontal"), (52, "pose"), (87, "illumination"), (99, "disguise"))


def read_curtin(root: Path, options: ReadOptions) -> list[Capture]:
    """The captures, each labelled with its number."""
    found = find(root, {"depth": r"(\d{1,2})/(\d{1,2})\.mat"}, lambda m: (int(m[1]), int(m[2])))
    return [
        Capture(
            f"{subject:02}/{number:02}",
            f"{subject:02}",
            files["depth"],
            files["depth"],
            condition=next(name for last, name in _CONDITIONS if number <= last),
            labels={"capture": str(number)},
            format=_PointCloud(),
        )
        for (subject, number), files in sorted(found.items())
    ]


@dataclass(frozen=True)
class _PointCloud(Format):
    """The sign of Z and the range of colour are read from the values, as neither is documented."""

    view = "shared"

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        return {"rgb": b"", "depth": read(root, capture.depth)}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        cloud = read_matrix(required(contents["depth"]), "d", MAX_EXPANDED_BYTES)
        if cloud.shape != (WIDTH * HEIGHT, 6):
            raise CaptureError(f"its matrix d is not {WIDTH * HEIGHT} x 6")
        planes = cloud.T.reshape(6, WIDTH, HEIGHT)
        sample = np.nan_to_num(planes[:, ::_STEP, ::_STEP].astype(float), posinf=0, neginf=0)
        with np.errstate(over="ignore", invalid="ignore"):
            z, *colour = (plane.astype(np.float32) for plane in planes[2:])
        white = 255 if sample[3:].max() <= 1 else 1
        rgb = cv2.merge([cv2.convertScaleAbs(plane, alpha=white) for plane in colour])
        depth = clean_depth(-z if sample[2].sum() < 0 else z)
        return Pictures(cv2.transpose(rgb), cv2.transpose(depth), _fit_camera(sample[:3]))


def _fit_camera(points: np.ndarray) -> Sensor:
    """The pinhole that X and Y follow, if they follow one; from every `_STEP`th pixel."""
    x, y, z = points
    columns, rows = np.nonzero(z)
    fitted = []
    for pixels, across in ((columns * _STEP, x), (rows * _STEP, y)):
        slopes = across[columns, rows] / z[columns, rows]
        if len(slopes) < 100 or not 0.05 < np.ptp(slopes) < 10:
            return Sensor()
        focal, centre = np.polyfit(slopes, pixels, 1)
        if np.std(focal * slopes + centre - pixels) > 2 or not 200 < abs(focal) < 2000:
            return Sensor()
        fitted.append((abs(float(focal)), float(centre)))
    (fx, cx), (fy, cy) = fitted
    return Sensor(fx, fy, cx, cy)
