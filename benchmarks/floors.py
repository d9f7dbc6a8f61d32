"""The least that a stage could cost: its bare decoder, model or matrix product on all cores."""

import time
from pathlib import Path

import cv2
import numpy as np

from stages.core.parallel import map_ordered
from stages.formats.images import decode_colour, decode_depth
from stages.models.pack import pack_file
from stages.models.runtime.device import choose_onnx_gpu, pack_precision
from stages.models.runtime.sessions import Session, load_network
from stages.settings import Settings
from stages.shards.sets import ShardSet

SAMPLE = 300


def per_item(work, items, settings: Settings) -> float:
    """Wall seconds an item, after a warm-up."""
    cv2.setNumThreads(1)
    list(map_ordered(work, items[: 2 * settings.workers], settings.workers))
    started = time.perf_counter()
    list(map_ordered(work, items, settings.workers))
    return (time.perf_counter() - started) / len(items)


def pairs_in(dataset: Path) -> list[tuple[Path, Path]]:
    """Up to SAMPLE pairs of files."""
    files = sorted(dataset.rglob("*_rgb.jpg"))[:SAMPLE]
    return [(rgb, rgb.with_name(rgb.name.replace("rgb.jpg", "depth.png"))) for rgb in files]


def copying(dataset: Path, settings: Settings) -> float:
    """Reading a pair's bytes and writing them again."""

    def copy(pair):
        pair[0].with_suffix(".copy").write_bytes(b"".join(map(Path.read_bytes, pair)))

    return per_item(copy, pairs_in(dataset), settings)


def reading(source: ShardSet) -> float:
    """Seconds to read the bytes of a whole set."""
    started = time.perf_counter()
    for file in source.files:
        file.read_bytes()
    return time.perf_counter() - started


def decoding(dataset: Path, settings: Settings) -> float:
    """Decoding a pair, and running the detector on one 128-pixel window."""
    detector = Session(pack_file(settings.pack, "detector"))
    window = np.zeros((1, 3, 128, 128), np.float32)

    def decode(pair):
        decode_colour(pair[0].read_bytes())
        decode_depth(pair[1].read_bytes())
        detector(window)

    return per_item(decode, pairs_in(dataset), settings)


def embedding(settings: Settings) -> float:
    """The pack's embedder on ready tensors; on a GPU, in batches of 64."""
    gpu = choose_onnx_gpu(settings.device)
    model, precision = pack_file(settings.pack, "embedder"), pack_precision(gpu, settings)
    network = load_network(model, (3, 112, 112), gpu, precision, settings)
    batch = np.random.default_rng(0).random((1 if gpu is None else 64, 3, 112, 112), np.float32)
    return per_item(network, [batch] * SAMPLE, settings) / len(batch)


def product(probes: int, templates: int) -> float:
    """Seconds for one matrix product of 512-number embeddings."""
    rows, columns = (np.ones((count, 512), np.float32) for count in (probes, templates))
    started = time.perf_counter()
    rows @ columns.T
    return time.perf_counter() - started
