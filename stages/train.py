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
from stages.protocols.splits import load_protocol
from stages.settings import Settings
from stages.shards.file import Shard
from stages.shards.lock import working_in
from stages.shards.sets import CHECKPOINT_SUFFIX, ShardSet
from stages.shards.stream import FileGenerator, Source, Stream
from stages.training.augmentation import Augmentation, Preset
from stages.training.job import Job, is_finished
from stages.training.recipe import Recipe, Size, make_recipe
from stages.training.rows import folds_of, is_augmented, read_labels, select

log = logging.getLogger(__name__)


def train(
    crops: Source,
    method: str = "attention",
    protocol: Path | str = "manifest",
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
            `embedder` fine-tunes the shipped depth model. `FILE.py:CLASS` runs that file, and
            trains its fusion on the pretrained streams.
        protocol: Which captures are for training.
        preset: The `paper`'s network; for `attention`, that of its `authors-code`; or the paper's
            method on the `pretrained` default models.
        size: `small` keeps the structure, at a size for a CPU.
        options: Changes to those defaults, such as `{"backbone": "resnet18", "epochs": 5}`:
            `weights`, or any field of NetworkConfig, Schedule or Augmentation.
        fold: One fold of the protocol, instead of all.
        seed: The same seed gives the same weights on the same machine.
        out: Also copy the checkpoint here; several folds get `-fold1` and so on in their names.
        overwrite: Replace another file at `out`.
    """
    settings = settings or Settings()
    recipe = make_recipe(method, preset, size, options, settings.pack)
    rule = load_protocol(protocol)
    if out and Path(out).suffix != CHECKPOINT_SUFFIX:
        raise UsageError(f"`out` must name a {CHECKPOINT_SUFFIX} file")

    own_warps = Augmentation.of(recipe.preset, options or {}) != Augmentation.of(recipe.preset, {})

    def production() -> FileGenerator:
        from stages.training.fit import fit
        from stages.training.ranks import joined

        with joined(settings.device) as ranks, working_in(settings.work):
            source = Stream.of(crops).finish().require("crops") if ranks.leads else ShardSet(())
            files = ranks.share([str(shard.path) for shard in _suited(source.shards, recipe)])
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
            if any(due) and ranks.leads:
                _announce(jobs[0], sum(due) / ranks.count, settings)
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


def _suited(shards: list[Shard], recipe: Recipe) -> list[Shard]:
    """The shards, less copies with the papers' warps if those would mislead the streams."""
    unsuited = [
        shard
        for shard in filter(is_augmented, shards)
        if recipe.config.pretrained and shard.header.history[-1].options["preset"] != "pretrained"
    ]
    if unsuited:
        log.warning('augment ran without `preset="pretrained"`, so train makes its own copies')
    return [shard for shard in shards if shard not in unsuited]


def _announce(job: Job, runs: float, settings: Settings) -> None:
    """Say what a user should know before this many runs of a job, one after the other."""
    from stages.training.fit import estimate_seconds
    from stages.training.journal import duration

    recipe = job.recipe
    if recipe.licence:
        log.info(recipe.licence)
    if recipe.config.pretrained or recipe.method == "embedder":
        return
    if recipe.initial_weights.know_no_faces and recipe.method != "common":
        log.warning(
            "this network starts from no face weights, unlike the paper's; "
            '`preset="pretrained"` starts from models that know faces'
        )
    if recipe.size == "full" and job.precision == "float32":
        log.warning(
            'the full size will take about %s on this CPU; `size="small"` takes minutes at most, '
            "and a GPU is far quicker",
            duration(estimate_seconds(job, settings) * runs),
        )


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
