"""`preprocess`: a dataset as its owner ships it becomes shards of frames."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from stages.datasets.capture import Capture, Sensor
from stages.datasets.readers import READERS
from stages.errors import CaptureError, RgbdError, UsageError
from stages.geometry import truncation
from stages.hashing import digest
from stages.images import ImageInfo, decode_depth, encode_depth, probe
from stages.settings import Settings
from stages.shards.file import Header, Shard
from stages.shards.provenance import Step
from stages.shards.runner import describe_rows, produce
from stages.shards.sets import ShardSet
from stages.shards.store import obtain
from stages.shards.stream import Stream
from stages.shards.table import EXTRA_LABELS, MODALITIES, Table, from_rows

VERSION = 1
MAX_FILE_BYTES = 256 << 20
MIN_ROWS, MAX_ROWS = 12, 48
MAX_SHARD_BYTES = 48 << 20

Truncation = Literal["face", "histogram", "percentile", "none"]
# A file's bytes, or why there are none.
Content = bytes | str


def preprocess(
    dataset: str = "folder",
    root: Path | str | None = None,
    *,
    truncate: Truncation = "face",
    histogram_bin: float = 10.0,
    sensor: Sensor | None = None,
    settings: Settings | None = None,
) -> Stream:
    """Pair colour with depth, and store both with their labels and camera.

    Args:
        dataset: The layout's name.
        root: The dataset's folder; by default `<settings.data>/<dataset>`.
        truncate: `face` leaves it to `align` to keep a window around the face. `histogram` and
            `percentile` are the papers' rules, on the whole frame. `none` keeps all depth.
        histogram_bin: The width of the histogram rule's bins, in mm.
        sensor: Camera values that replace the dataset's own.
    """
    settings, sensor = settings or Settings(), sensor or Sensor()
    if dataset not in READERS:
        raise UsageError(f"there is no dataset {dataset!r}; the datasets are: {', '.join(READERS)}")
    folder = Path(root or Path(settings.data) / dataset).expanduser().resolve()
    if not folder.is_dir():
        raise RgbdError(f"{folder} is not a folder: name the dataset's with --root or RGBD_DATA")
    captures = READERS[dataset](folder)
    if not captures:
        raise RgbdError(f"found no captures in {folder}")

    options = {"dataset": dataset, "truncate": truncate, "histogram_bin": histogram_bin}
    step = Step("preprocess", VERSION, options | asdict(sensor))
    name = folder.name if dataset == "folder" else dataset
    packer = _Packer(folder, name, step, truncate, histogram_bin, sensor, Path(settings.work))
    about = {"name": dataset, "root": str(folder), "captures": len(captures)}
    return Stream(
        produce(packer, _batches(captures, folder), lambda: ShardSet((), about), settings)
    )


def _batches(captures: Sequence[Capture], root: Path) -> Iterator[list[Capture]]:
    """Cut after captures chosen by their own id, so that an insertion moves few boundaries."""
    batch: list[Capture] = []
    size = 0
    for capture in captures:
        batch.append(capture)
        files = (root / file for file in (capture.rgb, capture.depth) if file)
        size += sum(file.stat().st_size for file in files if file.is_file())
        chosen = len(batch) >= MIN_ROWS and digest(capture.id).endswith("0")
        if chosen or len(batch) == MAX_ROWS or size >= MAX_SHARD_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class _Packer:
    """Turns a batch of captures into a shard. A file's own bytes are stored where they can be."""

    root: Path
    name: str
    step: Step
    truncate: Truncation
    histogram_bin: float
    sensor: Sensor
    work: Path

    def __call__(self, captures: list[Capture]) -> Shard:
        contents = [
            {m: self._read(getattr(capture, m)) for m in MODALITIES} for capture in captures
        ]
        labels = list(map(_labels, captures, contents))

        def make() -> tuple[Table, dict[str, Any]]:
            rows = map(self._row, captures, contents)
            table = from_rows([label | row for label, row in zip(labels, rows, strict=True)])
            return table, describe_rows(table)

        return obtain(self.work, Header("frames", self.name, (self.step,), digest(labels)), make)

    def _read(self, file: Path | None) -> Content:
        if file is None:
            return "no file"
        path = self.root / file
        try:
            if not path.is_file():
                return "there is no such file"
            if path.stat().st_size > MAX_FILE_BYTES:
                return f"larger than the limit of {MAX_FILE_BYTES >> 20} MB"
            return path.read_bytes()
        except OSError as error:
            return f"cannot be read: {error.strerror}"

    def _row(self, capture: Capture, contents: dict[str, Content]) -> dict[str, Any]:
        sensor = capture.sensor.overridden_by(self.sensor)
        row: dict[str, Any] = {"rgb_file": b"", "depth_file": b"", "rgb_error": ""}
        row |= {"depth_error": "", "depth_scale": 1.0, "depth_metric": False}
        row["depth_range"] = (math.nan, math.nan)
        grid: ImageInfo | None = None
        for modality, content in contents.items():
            try:
                if isinstance(content, str):
                    raise CaptureError(content)
                info = probe(content)
                if modality == "rgb":
                    row["rgb_file"] = content
                else:
                    row |= self._depth(content, info, grid, sensor)
                grid = grid or info
            except CaptureError as error:
                row[f"{modality}_error"] = str(error)
        camera = sensor.camera(grid.width, grid.height) if grid else None
        row["camera"] = np.array(camera or (math.nan,) * 4, float)
        row["landmarks"] = np.array(capture.landmarks or (math.nan,) * 10, float).reshape(5, 2)
        return row

    def _depth(
        self, data: bytes, info: ImageInfo, colour: ImageInfo | None, sensor: Sensor
    ) -> dict[str, Any]:
        if colour and abs(info.width * colour.height / (info.height * colour.width) - 1) > 0.01:
            raise CaptureError(
                f"depth is {info.width}x{info.height} and colour {colour.width}x{colour.height}: "
                "they must be registered to each other"
            )
        scale = float(sensor.depth_scale or 1)
        metric = not info.eight_bit or sensor.depth_scale is not None
        row = {"depth_file": data, "depth_scale": scale, "depth_metric": metric}
        if not metric:
            return row | {"depth_range": (0.0, 255.0)}
        if self.truncate == "face":
            return row
        depth = decode_depth(data)
        if self.truncate == "histogram":
            limits = truncation.histogram_limits(depth, self.histogram_bin / scale)
        elif self.truncate == "percentile":
            limits = truncation.percentile_limits(depth)
        else:
            limits = (0.0, float(depth.max()))
        if limits is None:
            raise CaptureError(f"too little depth for --truncate {self.truncate}")
        kept = encode_depth(truncation.truncate(depth, limits))
        return row | {"depth_file": kept, "depth_range": (limits[0] * scale, limits[1] * scale)}


def _labels(capture: Capture, contents: dict[str, Content]) -> dict[str, str]:
    """A row's labels. `digest` names its files' content, and `key` all that makes its pixels."""
    paths = {
        f"{m}_path": file.as_posix() if (file := getattr(capture, m)) else "" for m in contents
    }
    content = digest(*contents.values())
    return {
        "id": capture.id,
        "subject": capture.subject,
        "role": capture.role,
        "condition": capture.condition,
        "digest": content,
        "key": digest(content, capture.landmarks, asdict(capture.sensor)),
        **paths,
        **{EXTRA_LABELS + name: value for name, value in capture.labels.items()},
    }
