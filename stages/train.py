"""`train`: crops become one checkpoint for each fold, which travels on ahead of them."""

import logging
import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from stages.core.outputs import Output, OutputKind
from stages.errors import ModelError, UsageError
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.config import Method
from stages.protocols.splits import load_protocol
from stages.settings import Settings
from stages.shards.lock import working_in
from stages.shards.sets import CHECKPOINT_SUFFIX, ShardSet
from stages.shards.stream import FileGenerator, Source, Stream
from stages.training.augmentation import Augmentation, Preset
from stages.training.job import Job, is_finished
from stages.training.recipe import Size, make_recipe
from stages.training.rows import folds_of, is_augmented, read_labels, select

log = logging.getLogger(__name__)


def train(
    crops: Source,
    method: Method = "attention",
    protocol: str = "manifest",
    *,
    preset: Preset = "paper",
    size: Size = "full",
    options: Mapping[str, Any] | None = None,
    fold: int | None = None,
    seed: int = 0,
    out: Path | str | None = None,
    overwrite: bool = False,
    settings: Settings | None = None,
) -> Stream:
    """Train a paper's network on a protocol's training rows, once for each fold.

    The stream carries the checkpoints, and then the crops without their augmented copies. A
    finished checkpoint is reused and an interrupted one resumed. Under `torchrun` every rank
    must read its stream to the end, but only the first reads `crops` and gets any files.

    Args:
        crops: The whole output of `align` or `augment`.
        method: Uppal et al.'s `attention`, or Zhang et al.'s `complementary` or `common`;
            `embedder` fine-tunes the shipped depth model.
        protocol: Which captures are for training.
        preset: For `attention`: the `paper`'s network, or that of its `authors-code`.
        size: `small` keeps the structure, at a size for a CPU.
        options: Changes to those defaults, such as `{"backbone": "resnet18", "epochs": 5}`:
            `weights`, or any field of NetworkConfig, Schedule or Augmentation.
        fold: One fold of the protocol, instead of all.
        seed: The same seed gives the same weights on the same machine.
        out: Also copy the checkpoint here; several folds get `-fold1` and so on in their names.
        overwrite: Replace another file at `out`.
    """
    settings = settings or Settings()
    recipe, rule = make_recipe(method, preset, size, options), load_protocol(protocol)
    if out and Path(out).suffix != CHECKPOINT_SUFFIX:
        raise UsageError(f"`out` must name a {CHECKPOINT_SUFFIX} file")

    own_warps = Augmentation.of(preset, options or {}) != Augmentation.of(preset, {})

    def production() -> FileGenerator:
        from stages.training.fit import estimate_seconds, fit
        from stages.training.ranks import joined

        with joined(settings.device) as ranks, working_in(settings.work):
            source = Stream.of(crops).finish().require("crops") if ranks.leads else ShardSet(())
            files = ranks.share([str(shard.path) for shard in source.shards])
            source = replace(source, files=tuple(map(Path, files)))
            labels = read_labels(source)
            on_cpu = ranks.device.type == "cpu"
            jobs = []
            for one in folds_of(labels, rule, fold):
                rows = select(
                    labels, one, recipe.config.modalities, recipe.schedule.validation, seed
                )
                precision = "float32" if on_cpu else "mixed"
                jobs.append(Job(source, labels, rule.name, one, rows, recipe, seed, precision))
            if own_warps and len(jobs[0].selection.copies):
                log.warning("the crops are augmented already, so train adds no warps of its own")
            paths = [job.path(settings.work) for job in jobs]
            copies = _copies(Path(out), jobs, paths, overwrite) if out and ranks.leads else {}
            due = ranks.share([ranks.leads and not is_finished(path) for path in paths])
            if any(due) and on_cpu and size == "full" and method != "embedder" and ranks.leads:
                seconds = estimate_seconds(jobs[0], settings) * sum(due) / ranks.count
                log.warning(
                    'the full size will take about %s on this CPU; `size="small"` takes minutes at '
                    "most, and a GPU is far quicker",
                    _duration(seconds),
                )
            for job, path, needed in zip(jobs, paths, due, strict=True):
                if needed:
                    fit(job, path, ranks, settings)
                if path in copies:
                    with copies[path].writing() as copy:
                        shutil.copyfile(path, copy)
                if ranks.leads:
                    yield path
            if not ranks.leads:
                return []
            originals = [shard.path for shard in source.shards if not is_augmented(shard)]
            yield from originals
            return [replace(source, files=(*paths, *originals)).save(paths[0].parent)]

    return Stream(production())


def _copies(out: Path, jobs: list[Job], paths: list[Path], overwrite: bool) -> dict[Path, Output]:
    """Where each checkpoint is to be copied. Raises before training if that would lose a file."""
    copies = {}
    for job, path in zip(jobs, paths, strict=True):
        name = out.with_stem(f"{out.stem}-fold{job.fold.number}") if len(jobs) > 1 else out
        # Any other checkpoint may have taken days to train.
        kind = OutputKind("this run's checkpoint", partial(_has_key, path.stem), private=True)
        copies[path] = Output(name, kind, overwrite=overwrite)
    return copies


def _has_key(key: str, file: Path) -> bool:
    try:
        return Checkpoint.open(file).key == key
    except ModelError:
        return False


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
