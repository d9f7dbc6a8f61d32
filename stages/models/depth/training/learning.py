"""Trains the embedder and the finder's networks on rendered examples."""

import logging
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stages.models.depth.networks import ReliefNet, SpotNet

log = logging.getLogger(__name__)

PEOPLE_PER_BATCH, PATCHES_PER_BATCH = 32, 128
TEMPERATURE = 0.1
SHAPES_TAUGHT = 48
MIRRORED = [1, 0, 2, 4, 3]
"""The order of the landmarks in a mirror image."""


def train_embedder(reliefs: np.ndarray, shapes: np.ndarray, steps: int) -> ReliefNet:
    """Learn from reliefs (people, views, 2, h, w) and each person's principal components in mm.

    The embedding learns to tell people apart. A side output learns their shape, which is the
    richer lesson while the embedding is still poor.
    """
    images, targets = torch.from_numpy(reliefs), torch.from_numpy(shapes[:, :SHAPES_TAUGHT])
    sizes = targets.square().mean(0).sqrt()
    targets, importance = targets / sizes, sizes.sqrt() / sizes.sqrt().mean()
    network = ReliefNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    side = nn.Linear(network.embed.in_features, SHAPES_TAUGHT)
    person = torch.arange(PEOPLE_PER_BATCH).repeat_interleave(images.shape[1])
    itself = torch.eye(len(person), dtype=torch.bool)
    same = (person[:, None] == person) & ~itself

    def loss() -> Tensor:
        chosen = torch.randperm(len(images))[:PEOPLE_PER_BATCH]
        batch = _disturbed(images[chosen].float()).flatten(0, 1)
        hidden = network.forward_hidden(network.forward_features(batch))
        vectors = functional.normalize(network.embed(hidden))
        likeness = (vectors @ vectors.T / TEMPERATURE).masked_fill(itself, -1e4)
        shape_error = (side(hidden) - targets[chosen][person]).square() * importance
        return shape_error.mean() - likeness.log_softmax(1)[same].mean()

    _optimise("embedder", [*network.parameters(), *side.parameters()], loss, steps)
    return network.eval()


def train_finder(network: SpotNet, patches: np.ndarray, truth: np.ndarray, steps: int) -> SpotNet:
    """Learn from patches (n, side, side) and, for each, 1 or 0 for a face, and its landmarks."""
    images, targets = torch.from_numpy(patches), torch.from_numpy(truth)
    network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss() -> Tensor:
        chosen = torch.randint(len(images), (PATCHES_PER_BATCH,))
        batch, target = images[chosen].float(), targets[chosen]
        is_face, marks = target[:, 0], target[:, 1:].reshape(-1, 5, 2)
        batch[::2] = batch[::2].flip(-1)
        marks[::2] = marks[::2, MIRRORED] * torch.tensor([-1, 1])
        bumps = _bumps(len(batch), 12, batch.shape[1:]) * torch.rand(len(batch), 1, 1) * 2
        output = network(torch.where(batch > -128, (batch + bumps).clamp(-127, 127), batch))
        error = functional.smooth_l1_loss(output[:, 1:], marks.flatten(1), reduction="none")
        found = functional.binary_cross_entropy_with_logits(output[:, 0], is_face)
        return found + (error.mean(1) * is_face).mean() / 2

    _optimise("finder", network.parameters(), loss, steps)
    return network.eval()


def _disturbed(reliefs: Tensor) -> Tensor:
    """Mirror half of the people, and add bumps: some to each person, and some to each view.

    Real sensors and real flesh change a face from view to view by more than renders do, and a
    network that has not met that relies on detail which real captures do not hold.
    """
    people, views, _, *size = reliefs.shape
    reliefs[::2] = reliefs[::2].flip(-1)
    own = _bumps(people, 10, size)
    mm = 0.8 * (own + own.flip(-1))[:, None]
    for count, height in ((16, 3.5), (28, 2.0)):
        bumps = _bumps(people * views, count, size).unflatten(0, (people, views))
        mm = mm + height * torch.rand(people, views, 1, 1) * bumps
    levels = reliefs[:, :, 0]
    levels += mm * 10 * (1 - levels.abs() / 160) ** 2  # The slope of the relief's companding.
    return reliefs


def _bumps(images: int, across: int, size: Iterable[int]) -> Tensor:
    coarse = torch.randn(images, 1, across, across)
    return functional.interpolate(coarse, tuple(size), mode="bicubic")[:, 0]


def _optimise(
    name: str, parameters: Iterable[Tensor], loss: Callable[[], Tensor], steps: int
) -> None:
    optimiser = torch.optim.AdamW(parameters, 3e-3, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1) * (1 - step / steps)
    )
    recent = []
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        (value := loss()).backward()
        optimiser.step()
        schedule.step()
        recent.append(value.item())
        if step % 250 == 0:
            log.info("%s: step %d of %d, loss %.3f", name, step, steps, np.mean(recent[-250:]))
