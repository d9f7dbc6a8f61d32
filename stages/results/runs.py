"""Several score sets side by side. Runs that differ only in their seed are one system."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stages.core.hashing import digest
from stages.errors import UsageError
from stages.results.records import RunInfo
from stages.results.score_sets import load_matrices
from stages.results.sources import score_sets
from stages.scoring.pairs import numbered
from stages.scoring.score_matrix import ScoreMatrix
from stages.settings import Settings
from stages.shards.file import SUFFIX
from stages.shards.sets import MANIFEST_PATTERN, ShardSet
from stages.shards.stream import Source

log = logging.getLogger(__name__)

_SEED_SUFFIX = re.compile(r"[\W_]*((?<![a-z])(seed|run|s))?[\W_]*\d*$", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """A source of scores, and the file that it was read from."""

    path: Path
    source: Source


@dataclass(frozen=True)
class Run:
    """One channel of one score set."""

    label: str
    scores: ShardSet
    matrices: list[ScoreMatrix]
    info: RunInfo
    channel: str

    @property
    def steps(self) -> list[dict[str, Any]]:
        """The stages that made it, with those of every system that was fused into it."""
        fused = [step for one in self.info.get("systems", ()) for step in one["provenance"]]
        return [*fused, *map(asdict, self.scores.history)]


def load_runs(
    sources: Sequence[Source | Named], channels: Sequence[str], settings: Settings
) -> list[Run]:
    """A run for each score set or, given one set and several channels, for each channel."""
    loose = [one for one in sources if (path := _path(one)) and path.suffix == SUFFIX]
    each: list[Any] = [one for one in sources if one not in loose] + ([loose] if loose else [])
    found = [
        (_path(one), scores)
        for one in each
        for scores in score_sets(one.source if isinstance(one, Named) else one, settings)
    ]
    runs = []
    for label, (_, scores) in zip(_labels([path for path, _ in found]), found, strict=True):
        matrices, info = load_matrices(scores)
        runs.append(Run(label, scores, matrices, info, info["main"]))
    if len(runs) == 1 and len(channels) > 1:
        runs = [replace(runs[0], label=channel) for channel in channels]
    if len(channels) not in (0, 1, len(runs)):
        raise UsageError(f"`channels` needs one name for all {len(runs)} runs, or one for each")
    for number, run in enumerate(runs if channels else ()):
        channel, known = channels[number % len(channels)], run.matrices[0].names
        if channel not in known:
            raise UsageError(f"{run.label} has no channel {channel!r}; it has: {', '.join(known)}")
        runs[number] = replace(run, channel=channel)
    return runs


def systems_of(runs: Sequence[Run], names: Sequence[str] = ()) -> dict[str, list[int]]:
    """The positions of each system's runs. Given a name for each run, those of one name are one."""
    if names and len(names) != len(runs):
        raise UsageError(f"`names` needs one name for each of the {len(runs)} runs")
    groups: dict[str, list[int]] = {}
    for number, run in enumerate(runs):
        key = names[number] if names else _recipe(run)
        # Two runs of one seed that differ all the same, as after an edit, are of two systems.
        while not names and any(_are_rivals(runs[n], run) for n in groups.get(key, ())):
            key = digest(key)
        group = groups.setdefault(key, [])
        if twin := next((runs[n] for n in group if _is_same(runs[n], run)), None):
            log.warning("%s is the same run as %s, and counts once", run.label, twin.label)
        else:
            group.append(number)
    if names:
        return groups
    shared = [_shared_name([runs[n] for n in group]) for group in groups.values()]
    return dict(zip(numbered(shared).tolist(), groups.values(), strict=True))


def _path(source: object) -> Path | None:
    if isinstance(source, Named):
        return source.path
    return Path(source) if isinstance(source, str | os.PathLike) else None


def _labels(paths: Sequence[Path | None]) -> list[str]:
    """Each file's name or, where those are alike, as much of its path as tells it apart."""
    parts = [
        path.absolute().with_suffix("").parts
        if path and str(path) != "-" and not path.match(MANIFEST_PATTERN)
        else (f"run {number}",)
        for number, path in enumerate(paths, 1)
    ]
    while all(len(one) > 1 for one in parts) and len({one[-1] for one in parts}) == 1 < len(
        {*parts}
    ):
        parts = [one[:-1] for one in parts]
    depth = 1
    while len({one[-depth:] for one in parts}) < len({*parts}):
        depth += 1
    return numbered(["/".join(one[-depth:]) for one in parts]).tolist()


def _is_same(one: Run, other: Run) -> bool:
    return (one.scores.files, one.channel) == (other.scores.files, other.channel)


def _are_rivals(one: Run, other: Run) -> bool:
    return _options(one) == _options(other) and not _is_same(one, other)


def _options(run: Run) -> list[dict[str, Any]]:
    """A run's steps, without the checkpoints that its training led to."""
    return [
        step | {"weights": None} if "training" in step["options"] else step for step in run.steps
    ]


def _recipe(run: Run) -> str:
    """A digest of how a run was made, and of what, but for its seeds."""
    captures = np.sort(run.matrices[0].probes.get("digest", [])).tolist()
    return digest(run.channel, captures, _without_seeds(_options(run)))


def _without_seeds(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_seeds(one) for key, one in value.items() if key != "seed"}
    return [*map(_without_seeds, value)] if isinstance(value, list) else value


def _shared_name(runs: Sequence[Run]) -> str:
    """`mine` for `mine-seed1` and `mine-seed2`."""
    if len(runs) == 1:
        return runs[0].label
    start = os.path.commonprefix([run.label for run in runs])  # noqa: RUF071 (they are no paths)
    return _SEED_SUFFIX.sub("", start) or runs[0].info.get("method", runs[0].label)
