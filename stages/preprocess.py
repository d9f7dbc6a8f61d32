"""`preprocess`: a dataset as its owner ships it becomes shards of frames."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from stages.core.hashing import digest
from stages.core.table import Table, from_rows
from stages.datasets.capture import Capture, ReadOptions, Sensor
from stages.datasets.readers import DATASETS
from stages.errors import RgbdError, UsageError, require_choice
from stages.formats.calibration import calibration_for
from stages.formats.tree import Content, holder_of, is_rendered
from stages.frames.assembly import Assembler
from stages.frames.builder import FrameBuilder
from stages.geometry.frame import ROTATIONS
from stages.geometry.truncation import TruncationRule
from stages.settings import Settings
from stages.shards.file import Facts, Header, Shard
from stages.shards.provenance import Step
from stages.shards.runner import describe_rows, produce
from stages.shards.sets import ShardSet
from stages.shards.stamps import note_for, noted_shard, stamp_of, write_note
from stages.shards.store import folder_for, load_or_write
from stages.shards.stream import Stream

VERSION = 2
MIN_ROWS, MAX_ROWS = 12, 48
MAX_SHARD_BYTES = 12 << 20
"""Larger shards outgrow what the allocator reuses, and fresh pages cost more than the work."""


def preprocess(
    dataset: str = "folder",
    root: Path | str | None = None,
    *,
    truncate: TruncationRule = "face",
    histogram_bin: float = 10.0,
    sensor: Sensor | None = None,
    calibration: Path | str | None = None,
    registered: bool = False,
    rotate: int | None = None,
    frames: int | None = None,
    identities: Path | str | None = None,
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
        calibration: The file by which depth is registered to colour; by default the dataset's
            `calibration.yaml`, if it has one.
        registered: Colour and depth already show one view, whatever their sizes.
        rotate: The degrees clockwise by which `align` turns frames upright; by default it finds
            them.
        frames: How many to take from each video at most. By default all of one's own
            recordings, and the first of each Lock3DFace video.
        identities: Lock3DFace's table of second visits; by default its `identities.csv`.
    """
    settings, sensor = settings or Settings(), sensor or Sensor()
    if dataset not in DATASETS:
        raise UsageError(f"there is no dataset {dataset!r}; there are: {', '.join(DATASETS)}")
    require_choice("truncate", truncate, get_args(TruncationRule))
    if rotate is not None:
        require_choice("rotate", rotate, ROTATIONS)
    if calibration and registered:
        raise UsageError("`registered=True` leaves nothing for `calibration` to do: give one")
    if identities and dataset != "lock3dface":
        raise UsageError('`identities` is for `dataset="lock3dface"`')
    if frames is not None and frames < 1:
        raise UsageError("`frames` must be 1 or more")
    folder = Path(root or Path(settings.data) / dataset).expanduser().resolve()
    if not folder.is_dir():
        raise RgbdError(f"{folder} is not a folder: name the dataset's with `root` or RGBD_DATA")
    rig = None if registered else calibration_for(folder, calibration)
    table = Path(identities).expanduser() if identities else None
    captures = DATASETS[dataset].read(folder, ReadOptions(frames, table, settings.workers))
    if not captures:
        raise RgbdError(
            f'found no captures in {folder}: `dataset="{dataset}"` looks for files such as '
            f"{DATASETS[dataset].example}"
        )

    builder = FrameBuilder(folder, Assembler(sensor, rig, registered, truncate, histogram_bin))
    builder = builder.surveyed(captures, settings.workers)
    options = {"dataset": dataset, "truncate": truncate, "histogram_bin": histogram_bin}
    options |= {"registered": registered, "calibration": rig and digest(rig), "frames": frames}
    options |= {} if rotate is None else {"rotate": rotate}
    step = Step("preprocess", VERSION, options | asdict(sensor))
    name = folder.name if dataset == "folder" else dataset
    packer = _Packer(builder, name, step, Path(settings.work))
    about = {"name": dataset, "root": str(folder), "captures": len(captures)}
    about |= {"rendered": is_rendered(folder)}
    return Stream(
        produce(packer, _batches(captures, folder), lambda: ShardSet((), about), settings)
    )


def _batches(captures: Sequence[Capture], root: Path) -> Iterator[list[Capture]]:
    """Cut after captures chosen by their own id, so that an insertion moves few boundaries."""
    batch: list[Capture] = []
    size = 0
    for capture in captures:
        batch.append(capture)
        size += capture.format.weight(root, capture)
        chosen = len(batch) >= MIN_ROWS and digest(capture.id).endswith("0")
        if chosen or len(batch) == MAX_ROWS or size >= MAX_SHARD_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class _Packer:
    """Turns a batch of captures into a shard."""

    builder: FrameBuilder
    name: str
    step: Step
    work: Path

    def __call__(self, captures: list[Capture]) -> Shard:
        root, header = self.builder.root, Header("frames", self.name, (self.step,), "")
        files = [capture.format.files(capture) for capture in captures]
        holders = (holder_of(root, name) for parts in files for name in parts.values() if name)
        stamp = stamp_of(holders, repr(self.builder), repr(captures))
        note = note_for(folder_for(self.work, header), stamp) if stamp else None
        if note and (known := noted_shard(note)):
            return known
        contents = [capture.format.fetch(root, capture) for capture in captures]
        shard = self._pack(header, captures, contents)
        # A file that could not be read may be readable next time, with the same status.
        if note and all(map(_wholly_read, files, contents)):
            write_note(note, shard)
        return shard

    def _pack(
        self, header: Header, captures: list[Capture], contents: list[dict[str, Content]]
    ) -> Shard:
        labels = list(map(self.builder.labels, captures, contents))

        def make() -> tuple[Table, Facts]:
            rows = map(self.builder.row, captures, contents)
            table = _table([label | row for label, row in zip(labels, rows, strict=True)])
            if "rotate" in self.step.options:
                table["rotate"] = np.full(len(labels), float(self.step.options["rotate"]))
            return table, describe_rows(table)

        return load_or_write(self.work, replace(header, input=digest(labels)), make)


def _table(rows: list[dict[str, Any]]) -> Table:
    """The rows as columns, with none for infrared unless some row has it."""
    infrared = any(row["ir_path"] for row in rows)
    return {n: c for n, c in from_rows(rows).items() if infrared or not n.startswith("ir_")}


def _wholly_read(files: dict[str, str], contents: dict[str, Content]) -> bool:
    return files.keys() == contents.keys() and all(
        isinstance(contents[part], bytes) for part, name in files.items() if name
    )
