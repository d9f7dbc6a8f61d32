"""The other things that stand for a score set: bob's CSV, and the result that `--json` wrote."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from stages.core.hashing import file_sha256
from stages.errors import ShardError
from stages.results.records import RunInfo
from stages.results.score_sets import store_matrices
from stages.scoring.measures import Measures
from stages.settings import Settings
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.stream import Entry, Source, Stream

VERSION = 2


def resolved(source: Source, settings: Settings) -> Source:
    """The source, with the manifest of a score set in place of each score file and result."""
    if isinstance(source, Iterable) and not isinstance(source, Stream | str):
        return (_resolved(entry, settings) for entry in source)
    return _resolved(source, settings)


def score_sets(source: Source, settings: Settings) -> list[ShardSet]:
    """The score sets that a source stands for: one or more, each whole."""
    sets = Stream.of(resolved(source, settings)).sets()
    if not sets:
        raise ShardError("the input holds no shards")
    return [one.require("scores") for one in sets]


def manifest_for(path: Path, settings: Settings) -> Path | None:
    """The manifest of the scores in a CSV, or behind a result; None for any other file."""
    if path.suffix.lower() in (".csv", ".tsv"):
        return _imported(path, Path(settings.work))
    if path.suffix == ".json":
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            manifest = Path(settings.work).expanduser() / json.loads(path.read_bytes())["scores"]
            if not manifest.is_file():
                raise ShardError(
                    f"the scores behind {path} are not at {manifest}: name their folder with `work`"
                )
            return manifest
    return None


def _resolved(entry: Entry, settings: Settings) -> Entry:
    if isinstance(entry, str | PathLike):
        return manifest_for(Path(entry), settings) or entry
    return entry


def _imported(path: Path, work: Path) -> Path | None:
    from stages.results import bob

    matrix, content = bob.read_scores(path), file_sha256(path)
    step = Step("import-scores", VERSION, {"file": str(path), "sha256": content})
    info: RunInfo = {"protocol": "external", "main": bob.CHANNEL, "measures": asdict(Measures())}
    dataset = {"name": "score file", "root": str(path.resolve())}
    header = Header("scores", path.stem, (step,), content)
    return store_matrices([matrix], info, header, dataset, work).manifest
