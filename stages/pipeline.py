"""The default stages, chained."""

from pathlib import Path

from stages.align import align
from stages.datasets.capture import Sensor
from stages.errors import UsageError
from stages.evaluate import evaluate
from stages.extract import extract
from stages.preprocess import preprocess
from stages.protocols.splits import load_protocol
from stages.results.score_sets import Evaluation
from stages.settings import Settings
from stages.shards.stream import Stream


def evaluate_captures(
    root: Path | str | None = None,
    protocol: Path | str = "manifest",
    *,
    sensor: Sensor | None = None,
    model: Path | str = "default",
    depth_model: Path | str | None = None,
    settings: Settings | None = None,
) -> Evaluation:
    """Files to metrics: `preprocess | align | extract | evaluate`, reusing what is up to date.

    Args:
        root: The folder of captures. That of a named dataset may be left to `settings.data`.
        protocol: Which captures are the gallery, and which the probes. It also names the dataset.
        sensor: Camera values that replace the dataset's own.
        model: As for `extract`, and so is `depth_model`.
    """
    dataset = load_protocol(protocol).dataset
    if root is None and dataset is None:
        raise UsageError(f"the protocol {protocol} names no dataset, so give `root`")
    frames = preprocess(dataset or "folder", root, sensor=sensor, settings=settings)
    crops = align(frames, settings=settings)
    embeddings = extract(crops, model=model, depth_model=depth_model, settings=settings)
    return evaluate(embeddings, str(protocol), settings=settings)


def default_embeddings(
    dataset: str = "folder", root: Path | str | None = None, settings: Settings | None = None
) -> Stream:
    """`preprocess | align | extract` with default options, reusing what is up to date."""
    frames = preprocess(dataset, root, settings=settings)
    return extract(align(frames, settings=settings), settings=settings)
