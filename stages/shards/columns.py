"""How frames, crops and embeddings lie in columns. docs/shards.md lists them."""

from typing import Any

import numpy as np

from stages.core.table import Row, Table
from stages.errors import CaptureError
from stages.formats.images import decode_colour, decode_depth
from stages.geometry.camera import Camera
from stages.geometry.crop import HEIGHT_MAP_SHAPE, Crop
from stages.geometry.frame import Frame
from stages.geometry.grid import frame_on_one_grid

CROP_DEPTH_SCALE = 0.1
MAX_CROP_DEPTH = np.iinfo(np.uint16).max * CROP_DEPTH_SCALE
_DECODERS = {"rgb": decode_colour, "depth": decode_depth, "ir": decode_colour}
_NO_HEIGHT_MAP = np.zeros(HEIGHT_MAP_SHAPE, np.int8)
_NO_CROP = Crop(
    None, None, np.full((5, 2), np.nan), np.full((2, 3), np.nan), None, (np.nan, np.nan), False
)


def frame_from_row(row: Row) -> tuple[Frame, dict[str, str]]:
    """Decode a row of frames. Also returns why each of its modalities is unusable, or ''."""
    errors = {name: str(row[f"{name}_error"]) for name in _DECODERS if f"{name}_error" in row}
    if "ir" in errors and not errors["ir"] and not len(row["ir_file"]):
        errors["ir"] = "no file"  # Joined from a shard that has no such columns.
    images: dict[str, np.ndarray] = {}
    for modality in (name for name, error in errors.items() if not error):
        try:
            images[modality] = _DECODERS[modality](row[f"{modality}_file"])
        except CaptureError as error:
            errors[modality] = str(error)
    scale, metric = row["depth_scale"], bool(row["depth_metric"])
    return frame_on_one_grid(images, scale, _camera(row), metric), errors


def crop_to_row(crop: Crop | None, size: int, infrared: bool = False) -> dict[str, Any]:
    """The columns of a crop. What is absent is black, holes or NaN.

    There is a column `ir` if the crop has infrared, or if `infrared` asks for it.
    """
    crop = crop or _NO_CROP
    depth = np.zeros((size, size)) if crop.depth is None else crop.depth / CROP_DEPTH_SCALE
    pictures = {"rgb": crop.rgb} | ({"ir": crop.ir} if infrared or crop.ir is not None else {})
    return {
        **{
            name: np.zeros((size, size, 3), np.uint8) if picture is None else picture
            for name, picture in pictures.items()
        },
        "depth": np.rint(depth).astype(np.uint16),
        "height_map": _NO_HEIGHT_MAP if crop.height_map is None else crop.height_map,
        "depth_scale": CROP_DEPTH_SCALE,
        "depth_metric": crop.metric,
        "depth_range": np.array(crop.depth_range, float),
        "landmarks": crop.landmarks.astype(float),
        "transform": crop.transform,
        "camera": np.array(crop.camera or (np.nan,) * 4, float),
    }


def crop_from_row(row: Row) -> Crop:
    """The crop in a row; a modality that failed is None."""
    has_ir = "ir" in row and not row["ir_error"] and row["ir"].any()
    if row["rgb_error"] and row["depth_error"] and not has_ir:
        return _NO_CROP
    heights = row.get("height_map", _NO_HEIGHT_MAP)
    return Crop(
        rgb=None if row["rgb_error"] else row["rgb"],
        depth=None if row["depth_error"] else row["depth"] * np.float32(row["depth_scale"]),
        landmarks=row["landmarks"],
        transform=row["transform"],
        camera=_camera(row),
        depth_range=tuple(row["depth_range"]),
        metric=bool(row["depth_metric"]),
        ir=row["ir"] if has_ir else None,
    ).with_height_map(heights if heights.any() and not row["depth_error"] else None)


def embedding_column(channel: str, fold: int | None = None) -> str:
    """The column of a channel's embeddings; with a fold, those of that fold's checkpoint."""
    return f"{_fold_group(fold)}embeddings/{channel}"


def trained_column(fold: int | None = None) -> str:
    """The column that marks the captures which the model was trained on."""
    return f"{_fold_group(fold)}trained"


def embeddings_in(table: Table, fold: int | None) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each channel's embeddings for a fold, and which rows their model was trained on."""
    if not any(name.startswith(embedding_column("", fold)) for name in table):
        fold = None
    prefix = embedding_column("", fold)
    channels = {name.removeprefix(prefix): table[name] for name in table if name.startswith(prefix)}
    return channels, table.get(trained_column(fold), np.zeros(len(table["id"]), bool))


def _fold_group(fold: int | None) -> str:
    return "" if fold is None else f"fold{fold}/"


def _camera(row: Row) -> Camera | None:
    return None if np.isnan(row["camera"]).any() else Camera(*row["camera"].tolist())
