"""A set: a small JSON manifest, written last, that lists the files of one stage's output."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from stages.core.files import replacing
from stages.core.hashing import digest
from stages.core.table import Table, concatenate
from stages.core.words import counted
from stages.errors import ShardError
from stages.shards.file import SUFFIX, Header, Shard
from stages.shards.provenance import Step, merge_steps

FORMAT_VERSION = 1
MANIFEST_PATTERN = "set-*.json"
CHECKPOINT_SUFFIX = ".safetensors"
MAKERS = {"frames": "preprocess", "crops": "align", "embeddings": "extract", "scores": "evaluate"}


@dataclass(frozen=True)
class ShardSet:
    """Shards that belong together, in order.

    Attributes:
        files: The shards, and anything that travels with them, such as checkpoints.
        dataset: Of the dataset as a whole: `name`, `root`, `captures`, and whether `rendered`.
        missing: Why these files are not one whole run on a dataset; empty if they are.
        manifest: Where the set is stored, if it is.
    """

    files: tuple[Path, ...]
    dataset: dict[str, Any] = field(default_factory=dict)
    missing: str = ""
    manifest: Path | None = None

    @classmethod
    def load(cls, manifest: Path) -> "ShardSet":
        """Read a manifest."""
        try:
            stored = json.loads(manifest.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise ShardError(f"{manifest} is of a newer format than this release: upgrade rgbd")
            if stored.pop("checksum") != digest(stored):
                raise ShardError(f"the set {manifest} is damaged: run the pipeline again")
            folder = manifest.parent.resolve()
            files = tuple(Path(os.path.normpath(folder / name)) for name in stored["files"])
            return cls(files, stored["dataset"], stored["missing"], manifest)
        except OSError as error:
            raise ShardError(f"cannot read the set {manifest}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise ShardError(f"{manifest} is not the manifest of an rgbd set") from error

    def save(self, folder: Path) -> "ShardSet":
        """Write the manifest, with paths relative to it so that the work folder can be moved."""
        folder = folder.resolve()
        stored = {
            "format_version": FORMAT_VERSION,
            "dataset": self.dataset,
            "missing": self.missing,
            "files": [Path(os.path.relpath(file, folder)).as_posix() for file in self.files],
        }
        checksum = digest(stored)
        manifest = folder / MANIFEST_PATTERN.replace("*", checksum[:12])
        with replacing(manifest) as partial:
            partial.write_text(json.dumps(stored | {"checksum": checksum}, indent=1))
        return ShardSet(self.files, self.dataset, self.missing, manifest)

    @cached_property
    def shards(self) -> list[Shard]:
        """The shards, opened."""
        return [Shard.open(file) for file in self.files if file.suffix == SUFFIX]

    @cached_property
    def history(self) -> tuple[Step, ...]:
        """The stages that made the set. Raises ShardError if its shards cannot be mixed."""
        first, *others = self.shards
        steps = {step.stage: step for step in first.header.history}
        for shard in others:
            for step in shard.header.history:
                if merged := merge_steps(steps.get(step.stage, step), step):
                    steps[step.stage] = merged
                elif step is shard.header.history[-1]:
                    raise ShardError(
                        f"{first.path} and {shard.path} were made with different models or "
                        "options, and cannot be mixed in one input"
                    )
        newest = steps.pop(self.shards[-1].header.history[-1].stage)
        return (*steps.values(), newest)

    def require(self, kind: str) -> "ShardSet":
        """Return the set if it is all of a dataset, of one kind and one model; else raise."""
        if not self.shards:
            raise ShardError("the input holds no shards")
        for shard in self.shards:
            require_kind(shard.path, shard.header, kind)
        _ = self.history
        if self.missing:
            raise ShardError(f"the input is not a whole set: {self.missing}")
        return self

    def read(self, wanted: Callable[[str], bool] = lambda column: True) -> Table:
        """The chosen columns of all rows, in memory."""
        return concatenate([shard.read(wanted) for shard in self.shards])


def require_kind(path: Path, header: Header, kind: str) -> None:
    """Raise ShardError, naming the stage that is missing, unless the shard is of this kind."""
    if header.kind != kind:
        raise ShardError(
            f"this stage takes {kind}, which `rgbd {MAKERS[kind]}` makes, "
            f"but {path} holds {header.kind}"
        )


def group_into_sets(files: Iterable[Path], claimed: Sequence[ShardSet] = ()) -> list[ShardSet]:
    """Sort files into the sets whose manifests list them.

    `claimed` are sets that the files are said to be. The manifests of any others are looked for
    beside them. Files that make up no whole set come back as one set marked `missing`.
    """
    given = dict.fromkeys(files)
    sets = []
    for one in {one.files: one for one in claimed}.values():
        present = tuple(file for file in one.files if file in given)
        absent = len(one.files) - len(present)
        lack = f"{one.manifest} lists {counted(len(one.files), 'file')}, with {absent} absent"
        sets.append(ShardSet(present, one.dataset, lack) if absent else one)
    loose = given.keys() - {file for one in sets for file in one.files}
    manifests = {path for folder in {f.parent for f in loose} for path in _manifests_in(folder)}
    newest_first = sorted(manifests, key=lambda path: path.stat().st_mtime_ns, reverse=True)
    for one in sorted(map(ShardSet.load, newest_first), key=lambda one: -len(one.files)):
        if loose.issuperset(one.files):
            sets.append(one)
            loose -= set(one.files)
    if loose:
        rest = tuple(file for file in given if file in loose)
        lack = (
            f"no whole run accounts for {counted(len(rest), 'file')}, such as {rest[0]}; "
            "give all the shards of one run and no others, or its set-*.json"
        )
        sets.append(ShardSet(rest, missing=lack))
    return sets


def merge_sets(sets: Sequence[ShardSet]) -> ShardSet:
    """One set with the files of all, each once."""
    if not sets:
        raise ShardError("the input holds no shards")
    if len(sets) == 1:
        return sets[0]
    files = tuple(dict.fromkeys(file for one in sets for file in one.files))
    shared = {k: v for k, v in sets[0].dataset.items() if all(s.dataset.get(k) == v for s in sets)}
    missing = next((one.missing for one in sets if one.missing), "")
    return ShardSet(files, shared, missing or _mixed_runs(sets))


def _mixed_runs(sets: Sequence[ShardSet]) -> str:
    """Which two sets are runs on the same captures, as before and after a relabelling; or ''.

    Sets of two folders may share a few pictures, as a dataset and its successor do.
    """
    for (one, own), (other, theirs) in combinations([(s, _digests_by_id(s)) for s in sets], 2):
        if set(one.files) <= set(other.files) or set(other.files) <= set(one.files):
            continue
        pictures = set(own.values()), set(theirs.values())
        shared = len(pictures[0] & pictures[1])
        if one.dataset.get("root") == other.dataset.get("root"):
            shared = max(shared, len(own.keys() & theirs.keys()))
        elif shared < min(map(len, pictures)):
            continue
        if shared:
            return (
                f"it mixes two runs, which share {counted(shared, 'capture')}; "
                f"give either {one.manifest} or {other.manifest}"
            )
    return ""


def _digests_by_id(source: ShardSet) -> dict[str, str]:
    of_captures = (shard for shard in source.shards if "keys" in shard.header.facts)
    tables = (shard.read(lambda column: column in ("id", "digest")) for shard in of_captures)
    return {key: value for t in tables for key, value in zip(t["id"], t["digest"], strict=True)}


def only_manifest_in(folder: Path) -> Path:
    """The manifest that a folder stands for, if that is beyond doubt."""
    manifests = _manifests_in(folder)
    if len(manifests) != 1:
        raise ShardError(
            f"{folder} holds {len(manifests)} sets: name one by its manifest, {MANIFEST_PATTERN}"
        )
    return manifests[0]


def _manifests_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(MANIFEST_PATTERN))
