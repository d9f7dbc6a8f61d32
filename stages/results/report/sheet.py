"""A contact sheet: each capture's colour, or infrared, and depth, with its landmarks."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from stages.core.outputs import Output, OutputKind, starts_with
from stages.core.table import Row, rows_of, take
from stages.errors import ShardError, UsageError
from stages.geometry import warp
from stages.geometry.truncation import stretch
from stages.shards.columns import crop_from_row, frame_from_row
from stages.shards.sets import ShardSet

TILE, CAPTION, PAIRS_PER_LINE = 160, 30, 4
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_MARK = b"rgbd contact sheet"
SHEET = OutputKind("a contact sheet", starts_with(rb"(\x89PNG|\xff\xd8).{,64}" + _MARK), True)


def sheet_output(path: Path | str, overwrite: bool = False) -> Output:
    """The file for a contact sheet, if it may be written."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise UsageError("`sheet` must name a .png or .jpg file")
    return Output(path, SHEET, overwrite=overwrite)


def draw_sheet(source: ShardSet, out: Output, count: int = 24) -> None:
    """Write a picture of `count` captures spread evenly over a set of frames or crops."""
    kind = source.shards[0].header.kind
    if kind not in ("frames", "crops"):
        raise ShardError(f"a contact sheet needs frames or crops, and this set holds {kind}")
    pairs = [_pair(row, kind) for row in _sample(source, count)]
    across = min(PAIRS_PER_LINE, len(pairs))
    pairs += [np.zeros_like(pairs[0])] * (-len(pairs) % across)
    sheet = np.vstack([np.hstack(pairs[n : n + across]) for n in range(0, len(pairs), across)])
    text = PngInfo()
    text.add_text("Comment", _MARK)
    form = _FORMATS[out.path.suffix.lower()]
    with out.writing() as partial:  # Each format takes the options that it knows.
        Image.fromarray(sheet).save(partial, form, pnginfo=text, comment=_MARK, quality=95)


def depth_picture(depth: np.ndarray) -> np.ndarray:
    """Depth as RGB for people to look at: near is warm, far is cold, holes are black."""
    values = depth[depth > 0]
    near, far = np.percentile(values, (1, 95)) if len(values) else (0, 1)
    picture = cv2.applyColorMap(255 - stretch(depth, (near, far)), cv2.COLORMAP_TURBO)[..., ::-1]
    return picture * (depth > 0)[..., None]


def _sample(source: ShardSet, count: int) -> list[Row]:
    ends = np.cumsum([shard.header.facts["rows"] for shard in source.shards])
    picked = np.unique(np.linspace(0, ends[-1] - 1, min(count, ends[-1])).round().astype(int))
    rows: list[Row] = []
    for shard, start, end in zip(source.shards, [0, *ends], ends, strict=False):
        if len(inside := picked[(picked >= start) & (picked < end)]):
            rows += rows_of(take(shard.read(), inside - start))
    return rows


def _pair(row: Row, kind: str) -> np.ndarray:
    capture = frame_from_row(row)[0] if kind == "frames" else crop_from_row(row)
    picture = capture.ir if capture.rgb is None else capture.rgb
    images = (picture, None if capture.depth is None else depth_picture(capture.depth))
    pair = np.zeros((TILE + CAPTION, 2 * TILE, 3), np.uint8)
    pair[:TILE] = np.hstack([_tile(image, row["landmarks"]) for image in images])
    _caption(pair, [str(row["id"]), str(row["rgb_error"] or row["depth_error"])])
    return pair


def _tile(image: np.ndarray | None, landmarks: np.ndarray) -> np.ndarray:
    if image is None:
        return np.zeros((TILE, TILE, 3), np.uint8)
    extent = np.array(image.shape[1::-1])
    transform = warp.framing((extent - 1) / 2, TILE / extent.max(), (TILE, TILE))
    tile = warp.warp_colour(np.ascontiguousarray(image), transform, (TILE, TILE))
    for x, y in warp.apply(transform, landmarks):
        if 0 <= x < TILE and 0 <= y < TILE:
            cv2.circle(tile, (round(x), round(y)), 3, (0, 0, 0), -1, cv2.LINE_AA)
            cv2.circle(tile, (round(x), round(y)), 2, (255, 255, 255), -1, cv2.LINE_AA)
    return tile


def _caption(pair: np.ndarray, lines: Sequence[str]) -> None:
    for line, y, colour in zip(lines, (12, 25), ((255, 255, 255), (255, 120, 120)), strict=True):
        text = line.encode("ascii", "replace").decode()[-52:]
        cv2.putText(
            pair, text, (2, TILE + y), cv2.FONT_HERSHEY_SIMPLEX, 0.4, colour, 1, cv2.LINE_AA
        )
