"""`clean`: freeing space in a work folder, touching only what a stage wrote there."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from stages.core.files import PARTIAL_SUFFIX
from stages.errors import RgbdError, ShardError
from stages.shards.lock import alone_in
from stages.shards.sets import CHECKPOINT_SUFFIX, MANIFEST_PATTERN, ShardSet
from stages.shards.stamps import NOTE, noted_shard
from stages.shards.store import stored_at

_RECIPE_FOLDER = re.compile(r"[\w-]+-[0-9a-f]{16}")
_PARTIAL = re.compile(rf"\..+\.[0-9a-f]{{8}}{re.escape(PARTIAL_SUFFIX)}")
_TRAINING = re.compile(r"[0-9a-f]{32}\.(safetensors|curve\.csv|resume)")


def clean(
    work: Path | str,
    *,
    stages: Collection[str] = (),
    everything: bool = False,
    dry_run: bool = False,
) -> dict[Path, int]:
    """Delete what is no longer needed, and return each such file with its size.

    By default that is half-written files, sets that a newer run of the same recipe on the same
    dataset has replaced, and shards that no remaining set lists.

    Args:
        stages: Also delete all that these stages wrote. Checkpoints go only if `train` is named.
        everything: Also delete every shard and set.
        dry_run: Delete nothing.
    """
    work = Path(work).expanduser().resolve()
    if not work.is_dir():
        raise RgbdError(f"there is no work folder at {work}")
    folders = [path for path in work.glob("*/*") if _is_recipe_folder(path)]
    if not folders:
        return {}
    with alone_in(work):
        files = [f for folder in folders for f in folder.iterdir() if _is_plain_file(f)]
        sets = _sets_among(files)
        wiped = {f for f in files if everything or f.parent.parent.name in stages}
        shards = {file for file in files if stored_at(file)}  # Not someone's renamed copy.
        kept = [
            one
            for one in _newest(sets)
            if one.manifest not in wiped and not any(_goes(f, wiped, stages) for f in one.files)
        ]
        doomed = shards - {file for one in kept for file in one.files}
        doomed |= {one.manifest for one in sets if one.manifest} - {one.manifest for one in kept}
        doomed |= {file for file in files if _PARTIAL.fullmatch(file.name)}
        notes = {file: noted_shard(file) for file in files if NOTE.fullmatch(file.name)}
        doomed |= {note for note, shard in notes.items() if not shard or shard.path in doomed}
        if "train" in stages:
            doomed |= {f for f in files if f.parts[-3] == "train" and _TRAINING.fullmatch(f.name)}
        sizes = {file: file.stat().st_size for file in sorted(doomed)}
        if not dry_run:
            for file in sizes:
                file.unlink()
            for folder in {file.parent for file in sizes}:
                with suppress(OSError):  # It stays if it holds anything else.
                    folder.rmdir()
    return sizes


def _is_recipe_folder(path: Path) -> bool:
    return bool(_RECIPE_FOLDER.fullmatch(path.name)) and path.is_dir() and path.resolve() == path


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _sets_among(files: list[Path]) -> list[ShardSet]:
    """The sets whose manifests are among the files, oldest first."""
    sets = []
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns):
        if re.fullmatch(MANIFEST_PATTERN.replace("*", "[0-9a-f]{12}"), file.name):
            with suppress(ShardError):
                sets.append(ShardSet.load(file))
    return sets


def _newest(sets: list[ShardSet]) -> list[ShardSet]:
    """The last whole set of each dataset in each recipe's folder."""
    whole = (one for one in sets if not one.missing)
    return list(
        {
            (one.manifest and one.manifest.parent, one.dataset.get("root")): one for one in whole
        }.values()
    )


def _goes(file: Path, wiped: set[Path], stages: Collection[str]) -> bool:
    """Whether a set loses this file, and so is no longer whole."""
    return "train" in stages if file.suffix == CHECKPOINT_SUFFIX else file in wiped
