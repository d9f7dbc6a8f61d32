"""Trains the embedder, the head check and the finder on rendered examples."""

import logging
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stages.geometry.crop import MIRRORED
from stages.models.depth.chart import MeanFace
from stages.models.depth.networks import ReliefNet, SpotNet
from stages.training.depth.disturbance import Disturbance, bumps, roughen
from stages.training.depth.face_shapes import LIVE

log = logging.getLogger(__name__)

PEOPLE_PER_BATCH, PATCHES_PER_BATCH = 32, 128
PEOPLE_TO_WHITEN = 2000
TEMPERATURE = 0.12
DROPOUT = 0.25
SHAPES_TAUGHT, SHAPE_WEIGHT = 48, 0.5
SHAPE_WIDTHS = (16, 32, 48)
CLASS_COSTS = (2.0, 1.5, 0.5, 0.5)
"""Of a mistake on a live face, a sheet, a sheet with a nose, and wrong depth."""
BENEFIT_OF_DOUBT = 2.0
"""Added to the logit: real faces vary more than rendered ones, and so score lower."""


def train_embedder(
    height_maps: np.ndarray, shapes: np.ndarray, template: MeanFace, steps: int
) -> ReliefNet:
    """Learn from height maps (people, views, 2, h, w) and each person's principal components in mm.

    The embedding learns to tell people apart. A side output learns their shape, which is the
    richer lesson while the embedding is still poor.
    """
    images, targets = torch.from_numpy(height_maps), torch.from_numpy(shapes[:, :SHAPES_TAUGHT])
    sizes = targets.square().mean(0).sqrt()
    targets, importance = targets / sizes, sizes.sqrt() / sizes.sqrt().mean()
    network = ReliefNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    side = nn.Linear(network.embed.in_features, SHAPES_TAUGHT)
    disturb = Disturbance(template)

    def loss() -> Tensor:
        chosen = torch.randperm(len(images))[:PEOPLE_PER_BATCH]
        maps = network.forward_features(disturb(images[chosen]))
        hidden = network.forward_hidden(functional.dropout(maps, DROPOUT))
        shape_error = side(hidden).unflatten(0, (len(chosen), -1)) - targets[chosen, None]
        shape_loss = (shape_error.square() * importance).mean()
        return SHAPE_WEIGHT * shape_loss + _confusion(network.embed(hidden))

    _optimise("embedder", [*network.parameters(), *side.parameters()], loss, steps)
    _whiten(network.eval(), images[:PEOPLE_TO_WHITEN], disturb)
    return network


def _confusion(vectors: Tensor) -> Tensor:
    """The contrastive loss of a batch that holds each person's views in a row."""
    person = torch.arange(len(vectors)) // (len(vectors) // PEOPLE_PER_BATCH)
    unit, itself = functional.normalize(vectors), torch.eye(len(vectors), dtype=torch.bool)
    likeness = (unit @ unit.T / TEMPERATURE).masked_fill(itself, -1e4)
    return -likeness.log_softmax(1)[(person[:, None] == person) & ~itself].mean()


@torch.no_grad()
def _whiten(network: ReliefNet, height_maps: Tensor, disturb: Disturbance) -> None:
    """Centre the embedding, and weigh each direction by how well it tells people apart."""
    batches = map(disturb, height_maps.split(PEOPLE_PER_BATCH))
    vectors = (
        torch.cat([network(batch) for batch in batches])
        .double()
        .unflatten(0, height_maps.shape[:2])
    )
    people, views = vectors.mean(1), vectors.shape[1]
    within = (vectors - people[:, None]).flatten(0, 1).T.cov() * views / (views - 1)
    ridge = 1e-3 * within.diag().mean() * torch.eye(len(within))
    sphering = torch.linalg.cholesky(within + ridge).inverse()
    ratios, axes = torch.linalg.eigh(sphering @ (people.T.cov() - within / views) @ sphering.T)
    ratios = ratios.clamp(min=1e-3)
    matrix = ((ratios / (ratios + 1)).sqrt()[:, None] * axes.T @ sphering).float()
    network.embed.bias.copy_(matrix @ (network.embed.bias - people.mean(0).float()))
    network.embed.weight.copy_(matrix @ network.embed.weight)


def train_shape_net(images: np.ndarray, classes: np.ndarray, steps: int) -> ReliefNet:
    """Learn the logit of a live face from height maps (n, 2, h, w) and the class of each."""
    maps, labels = torch.from_numpy(images), torch.from_numpy(classes).long()
    network = ReliefNet(SHAPE_WIDTHS, 64, 1)
    network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    costs = torch.tensor(CLASS_COSTS)

    def loss() -> Tensor:
        chosen = torch.randint(len(maps), (PATCHES_PER_BATCH,))
        logits = network(roughen(maps[chosen]))[:, 0]
        live = (labels[chosen] == LIVE).float()
        return functional.binary_cross_entropy_with_logits(logits, live, costs[labels[chosen]])

    _optimise("head check", network.parameters(), loss, steps)
    network.embed.bias.data += BENEFIT_OF_DOUBT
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
        uneven = bumps(len(batch), 12, batch.shape[1:]) * torch.rand(len(batch), 1, 1) * 2
        output = network(torch.where(batch > -128, (batch + uneven).clamp(-127, 127), batch))
        error = functional.smooth_l1_loss(output[:, 1:], marks.flatten(1), reduction="none")
        found = functional.binary_cross_entropy_with_logits(output[:, 0], is_face)
        return found + (error.mean(1) * is_face).mean() / 2

    _optimise("finder", network.parameters(), loss, steps)
    return network.eval()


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
