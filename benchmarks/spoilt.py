"""A set's embeddings under each simulated fault of colour, found with no landmarks given."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stages.alignment.aligner import Aligner
from stages.core.table import QUALITY, Table, concatenate, from_rows, labels_of, rows_of
from stages.extraction.embedders import EmbedderExtractor
from stages.gallery.model import Model
from stages.geometry import warp
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.shards.columns import frame_from_row
from stages.shards.file import Header
from stages.shards.runner import describe_rows
from stages.synth.faults import spoil


def embedded(root: Path, faults: list[str]) -> tuple[dict[str, Table], Model]:
    """A table for each fault, with the same captures in the same order."""
    settings, rng = Settings(), np.random.default_rng(0)
    aligner, extractor = Aligner(settings=settings), EmbedderExtractor("default", "", settings)
    tables = {fault: [] for fault in faults}
    for shard in preprocess("folder", root, settings=settings).finish().shards:
        rows, crops = shard.read(), {fault: [] for fault in faults}
        for frame, errors in map(frame_from_row, rows_of(rows)):
            lit = aligner.align(frame, errors)
            landmarks = warp.apply(warp.invert(lit["transform"]), lit["landmarks"])
            for fault in faults:
                if fault == "none" or not np.isfinite(landmarks).all():
                    crops[fault].append(lit)
                else:
                    spoilt = replace(frame, rgb=spoil(frame.rgb, landmarks, fault, rng))
                    crops[fault].append(aligner.align(spoilt, errors))
        for fault, own in crops.items():
            table = labels_of(rows) | from_rows(own)
            step = extractor.step(Header("crops", "", (), "", describe_rows(table)))
            kept = {name: c for name, c in table.items() if c.ndim == 1 or QUALITY in name}
            kept["digest"] = kept["digest"] + fault
            tables[fault].append(kept | extractor.compute(table))
    return {fault: concatenate(parts) for fault, parts in tables.items()}, Model.of(step)
