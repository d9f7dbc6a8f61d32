"""Carrying out a job: from its rows to its checkpoint."""

import logging
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from stages.errors import RgbdError
from stages.models.networks.checkpoint import Record, write_checkpoint
from stages.models.networks.devices import half_precision, moved, staged
from stages.models.networks.embedder import EmbedderNetwork
from stages.models.networks.inputs import example_inputs
from stages.models.networks.methods import build_network
from stages.models.networks.network import Network
from stages.models.networks.weights import load_initial_weights
from stages.settings import Settings
from stages.training.augmentation import Augmentation
from stages.training.job import UNWARPED, Job
from stages.training.journal import Journal, describe_epoch
from stages.training.loop import Loop
from stages.training.ranks import Ranks
from stages.training.recipe import Recipe
from stages.training.samples import CropSamples, FixedSamples, Samples, in_order
from stages.training.schedule import Schedule

log = logging.getLogger(__name__)

_MOST_LOADERS = 4


def fit(job: Job, path: Path, ranks: Ranks, settings: Settings) -> None:
    """Train, or go on training, and write the checkpoint at `path`."""
    recipe, selection = job.recipe, job.selection
    with _torch_for(job, settings):
        network = build_network(recipe.config, len(selection.subjects))
        seen = load_initial_weights(network, recipe.initial_weights)
        loop = make_loop(job, network.to(ranks.device), ranks, path.parent, settings)
        journal = Journal(loop, path)
        journal.resume()
        ranks.share(None)  # All have read the state before the leader may replace it.
        if ranks.leads:
            log.info(_opening(job, loop))
        loop.run(journal.update if ranks.leads else lambda: None)
    if not ranks.leads:
        return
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
    write_checkpoint(path, record, loop.final_weights(), seen)
    journal.discard_state()
    log.info("kept %s", describe_epoch(progress.curve[progress.best]))


def make_loop(job: Job, network: Network, ranks: Ranks, folder: Path, settings: Settings) -> Loop:
    """Read the job's rows into scratch files in `folder`, and set up the loop on them."""
    config, schedule, workers = job.recipe.config, job.recipe.schedule, settings.workers
    network.trunks.requires_grad_(not schedule.freeze)

    @torch.no_grad()
    def encode(inputs: list[np.ndarray]) -> list[np.ndarray]:
        with half_precision(ranks.device):
            encoded = network.encode(moved(staged(inputs, ranks.device), ranks.device))
        return [one.cpu().numpy() for one in encoded]

    def samples_of(rows: np.ndarray, augmentation: Augmentation) -> Samples:
        classes = np.searchsorted(job.selection.subjects, job.labels["subject"][rows])
        cut = CropSamples(job.crops, rows, classes, config, augmentation, job.seed, folder, workers)
        if not schedule.freeze:
            return cut
        network.trunks.eval()
        return FixedSamples.computed(cut, encode, schedule.batch_size, folder)

    held = job.selection.validation
    validation = samples_of(held, UNWARPED) if len(held) else None
    samples = samples_of(job.rows, job.on_the_fly)
    if isinstance(network, EmbedderNetwork):
        _start_classes_at_their_means(network, samples, schedule, ranks.device)
    return Loop(
        network, schedule, samples, validation, job.seed, ranks, loaders_for(ranks.device, settings)
    )


@torch.no_grad()
def _start_classes_at_their_means(
    network: EmbedderNetwork, samples: Samples, schedule: Schedule, device: torch.device
) -> None:
    """A random classifier would drag a trained embedding towards its own random directions."""
    means = torch.zeros(network.classifier.weight.shape)
    for indices in in_order(len(samples.labels), schedule.batch_size):
        inputs = moved(staged(samples.batch(indices, 0), device), device)
        with half_precision(device):
            embeddings = network(inputs, encoded=schedule.freeze).channels["depth"]
        labels = torch.from_numpy(samples.labels[indices])
        means.index_add_(0, labels, normalize(embeddings.float()).cpu())
    network.classifier.weight.copy_(normalize(means))


def estimate_seconds(job: Job, settings: Settings) -> float:
    """How long a job would take on this CPU, from timing its two halves on a few samples."""
    config, schedule = job.recipe.config, job.recipe.schedule
    with _torch_for(job, settings), torch.no_grad():
        network = build_network(config, len(job.selection.subjects)).eval()
        inputs = staged(example_inputs(config, 1), torch.device("cpu"))
        network(inputs)  # The first call also prepares the kernels.
        started = time.perf_counter()
        encoded = network.encode(inputs)
        halfway = time.perf_counter()
        network.decide([one.repeat(schedule.batch_size, 1, 1, 1) for one in encoded])
        backbones, rest = halfway - started, time.perf_counter() - halfway
    steps = schedule.total_steps(job.samples)
    # A backward pass costs about two forward ones.
    passes = job.samples if schedule.freeze else 3 * steps * min(schedule.batch_size, job.samples)
    return passes * backbones + 3 * steps * rest


def threads_for(recipe: Recipe, settings: Settings) -> int:
    """Torch's threads. A small network's layers are too small to share out."""
    small = recipe.config.narrow > 1 or recipe.config.backbone == "tiny"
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
    return (
        ("" if job.fold.number is None else f"fold {job.fold.number}: ")
        + ("the depth embedder" if recipe.config.method == "embedder" else network)
        + f" on {len(selection.captures)} captures of {len(selection.subjects)} subjects, "
        + f"{held}; {loop.total_steps} steps"
        + (f", resuming after {done}" if done else "")
    )
