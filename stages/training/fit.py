"""Carrying out a job: from its rows to its checkpoint."""

import logging
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from stages.core.words import counted
from stages.errors import RgbdError
from stages.models.networks.checkpoint import Record, write_checkpoint
from stages.models.networks.devices import half_precision, moved, staged
from stages.models.networks.exported import GRAPH, to_onnx
from stages.models.networks.inputs import example_inputs
from stages.models.networks.methods import build_network
from stages.models.networks.network import Classifier, Network
from stages.models.networks.weights import load_initial_weights, read_colour_model
from stages.settings import Settings
from stages.training.augmentation import Augmentation
from stages.training.features import frozen_features
from stages.training.job import UNWARPED, Job
from stages.training.journal import Journal, describe_epoch
from stages.training.loop import Loop
from stages.training.ranks import Ranks
from stages.training.recipe import Recipe
from stages.training.samples import (
    CropSamples,
    FixedSamples,
    LazyRows,
    Samples,
    WholeCropSamples,
    in_order,
)
from stages.training.schedule import Schedule

log = logging.getLogger(__name__)

_MOST_LOADERS = 4


def fit(job: Job, path: Path, ranks: Ranks, settings: Settings) -> None:
    """Train, or go on training, and write the checkpoint at `path`."""
    recipe, selection = job.recipe, job.selection
    with _torch_for(job, settings):
        network, seen = _initial_network(job)
        loop = _make_loop(job, network.to(ranks.device), ranks, path.parent, settings)
        journal = Journal(loop, path)
        journal.resume()
        ranks.share(None)  # All have read the state before the leader may replace it.
        if ranks.leads:
            log.info(_opening(job, loop))
        loop.run(journal.update if ranks.leads else lambda: None)
        if not ranks.leads:
            return
        weights = loop.final_weights()
        if recipe.code:
            network.cpu().load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
            weights[GRAPH] = np.frombuffer(to_onnx(network)[0], np.uint8)
    progress = loop.progress
    record = Record(
        key=path.stem,
        config=recipe.config,
        subjects=selection.subjects.tolist(),
        closed=job.fold.closed,
        dataset=job.dataset,
        crop=job.made_by("align").options["crop"],
        fold=job.fold.number,
        training=job.describe(),
        curve=progress.curve,
        epoch=progress.best + 1,
    )
    used = {"trained": selection.captures, "validated": selection.validation}
    seen = {use: {*seen.get(use, ()), *job.labels["digest"][rows]} for use, rows in used.items()}
    journal.write_curve()
    write_checkpoint(path, record, weights, seen)
    journal.discard_state()
    log.info("kept %s", describe_epoch(progress.curve[progress.best]))


def _initial_network(job: Job) -> tuple[Network, dict[str, set[str]]]:
    """The network before training, and the captures that its weights have seen."""
    recipe = job.recipe
    colour_model = read_colour_model(recipe.initial_weights)
    network = build_network(recipe.config, len(job.selection.subjects), colour_model, recipe.code)
    seen = load_initial_weights(network, recipe.initial_weights)
    if recipe.code:  # It is to be stored as ONNX, and should fail now if it cannot be.
        to_onnx(network)
        network.train()
    return network, seen


def _make_loop(job: Job, network: Network, ranks: Ranks, folder: Path, settings: Settings) -> Loop:
    """Read the job's rows into scratch files in `folder`, and set up the loop on them."""
    config, schedule, workers = job.recipe.config, job.recipe.schedule, settings.workers
    network.trunks.requires_grad_(not schedule.freeze)

    def samples_of(rows: np.ndarray, augmentation: Augmentation) -> Samples:
        classes = np.searchsorted(job.selection.subjects, job.labels["subject"][rows])
        common = classes, config, augmentation, job.seed
        cut: Samples
        if config.pretrained or augmentation.faults:
            cut = WholeCropSamples(LazyRows(job.crops, rows), *common)
        else:
            cut = CropSamples(job.crops, rows, *common, folder, workers)
        if not schedule.freeze:
            return cut
        return frozen_features(job, network, cut, rows, augmentation, settings)

    held = job.selection.validation
    validation = samples_of(held, UNWARPED) if len(held) else None
    samples = samples_of(job.rows, job.on_the_fly)
    if network.starts_at_means:
        start_classes_at_their_means(network, samples, schedule, ranks.device)
    loaders = loaders_for(ranks.device, settings)
    return Loop(network, schedule, samples, validation, job.seed, ranks, loaders)


@torch.no_grad()
def start_classes_at_their_means(
    network: Network, samples: Samples, schedule: Schedule, device: torch.device
) -> None:
    """A random classifier would drag a trained embedding towards its own random directions."""
    sums = {one: 0 * one.weight for one in network.modules() if isinstance(one, Classifier)}

    def add(classifier: Classifier, given: tuple[torch.Tensor]) -> None:
        sums[classifier].index_add_(0, labels, normalize(given[0].float()))

    hooks = [classifier.register_forward_pre_hook(add) for classifier in sums]
    network.eval()
    for indices in in_order(len(samples.labels), schedule.batch_size):
        batch = [*samples.batch(indices, 0), samples.labels[indices]]
        *inputs, labels = moved(staged(batch, device), device)
        with half_precision(device):
            network(inputs, encoded=schedule.freeze)
    network.train()
    for (classifier, total), hook in zip(sums.items(), hooks, strict=True):
        classifier.weight.copy_(normalize(total))
        hook.remove()


def estimate_seconds(job: Job, settings: Settings) -> float:
    """How long a job would take on this CPU.

    It times the backbones on one sample, and real steps of the rest. That rest may hold most of
    the weights, and updating them takes a fixed time that no forward pass shows.
    """
    config, schedule, cpu = job.recipe.config, job.recipe.schedule, torch.device("cpu")
    batch_size, marks = min(schedule.batch_size, job.samples), []
    with _torch_for(job, settings):
        network = build_network(config, len(job.selection.subjects))
        network.trunks.requires_grad_(False).eval()
        inputs = staged(example_inputs(config, 1), cpu)
        for _ in range(2):  # The first call also prepares the kernels.
            started = time.perf_counter()
            encoded = network.encode(inputs)
        backbones = time.perf_counter() - started
        features = [one.numpy().repeat(batch_size, 0) for one in encoded]
        samples = FixedSamples(features, np.zeros(batch_size, np.int64))
        brief = replace(schedule, freeze=True, epochs=None, steps=6, patience=0, rate=1e-12)
        loop = Loop(network, brief, samples, None, 0, Ranks(cpu))
        loop.run(lambda: marks.append(time.perf_counter()))
    steps = schedule.total_steps(job.samples)
    held = len(job.selection.validation)
    # A backward pass costs about two forward ones.
    passes = 3 * steps * batch_size + held * steps / schedule.epoch_steps(job.samples)
    passes = job.samples + held if schedule.freeze else passes
    return passes * backbones + steps * float(np.median(np.diff(marks)))


def threads_for(recipe: Recipe, settings: Settings) -> int:
    """Torch's threads. A small network's layers are too small to share out."""
    config = recipe.config
    small = config.narrow > 1 or config.backbone == "tiny"
    small |= config.pretrained and recipe.schedule.freeze
    return settings.jobs or (1 if small else torch.get_num_threads())


def loaders_for(device: torch.device, settings: Settings) -> int:
    """The threads that prepare batches. One keeps ahead of any CPU."""
    return min(settings.workers, _MOST_LOADERS) if device.type == "cuda" else 1


@contextmanager
def _torch_for(job: Job, settings: Settings) -> Iterator[None]:
    """Seed torch and set its threads for a job, and put both back afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads_for(job.recipe, settings))
    repeatable = torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True)
    gpus = [torch.cuda.current_device()] if job.precision == "mixed" else []
    try:
        with torch.random.fork_rng(gpus), repeatable, warnings.catch_warnings():
            # A 1x1 kernel has the same layout whatever its strides say, so nothing is lost.
            warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
            torch.default_generator.manual_seed(job.seed % 2**63)
            yield
    except torch.OutOfMemoryError as error:
        raise RgbdError("out of GPU memory: lower `batch_size`, or `freeze`") from error
    finally:
        torch.set_num_threads(threads)


def _opening(job: Job, loop: Loop) -> str:
    selection, recipe, done = job.selection, job.recipe, loop.progress.step
    held = f"{len(selection.validation)} held out" if len(selection.validation) else "none held out"
    config = recipe.config
    weights = recipe.initial_weights.label
    network = f"{config.method} ({recipe.size}, {config.backbone}, {weights} weights)"
    if config.pretrained:
        network = (
            f"{recipe.method} (pretrained, {'frozen' if recipe.schedule.freeze else 'unfrozen'})"
        )
    return (
        ("" if job.fold.number is None else f"fold {job.fold.number}: ")
        + ("the depth embedder" if recipe.config.method == "embedder" else network)
        + f" on {len(selection.captures)} captures of {len(selection.subjects)} subjects, "
        + f"{held}; {counted(loop.total_steps, 'step')}"
        + (f", resuming after {done}" if done else "")
    )
