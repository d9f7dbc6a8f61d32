"""The training loop.

A step's batch, warps, dropout and rate follow from the seed and the step's number alone. So a
run that is resumed at any step goes on exactly as one that never stopped.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from stages.core.parallel import map_ordered
from stages.errors import RgbdError
from stages.models.networks.devices import half_precision, moved, staged
from stages.models.networks.network import Network
from stages.training.ranks import Ranks
from stages.training.samples import Samples, in_order
from stages.training.schedule import Schedule

MOMENTUM = 0.9
_WARM_STEPS = 10  # The last of them leaves batch norm at its usual momentum of 0.1.
# Reading the loss makes the host wait for a GPU, so there it is read only now and then.
_STEPS_BETWEEN_READS = {"cpu": 1, "cuda": 25}


@dataclass
class Progress:
    """How far a run has come.

    Attributes:
        step: The steps done.
        sums: The loss and the accuracy, summed over this epoch's steps.
        curve: One entry for each finished epoch.
        best: The index in `curve` of the epoch whose weights are kept.
    """

    step: int = 0
    sums: list[float] = field(default_factory=lambda: [0.0, 0.0])
    curve: list[dict[str, float]] = field(default_factory=list)
    best: int = 0


class Loop:
    """Trains a network that is on its device already.

    Attributes:
        best_weights: Those of the epoch with the lowest validation loss, if there is validation.
    """

    def __init__(
        self,
        network: Network,
        schedule: Schedule,
        samples: Samples,
        validation: Samples | None,
        seed: int,
        ranks: Ranks,
        loaders: int = 1,
    ) -> None:
        self.network, self.progress = network, Progress()
        self.best_weights: dict[str, Tensor] = {}
        self._schedule, self._samples, self._validation = schedule, samples, validation
        self._seed, self._ranks, self._loaders = seed, ranks, loaders
        self._count = len(samples.labels)
        self._batch_size = min(schedule.batch_size, self._count)
        self._epoch_steps = schedule.epoch_steps(self._count)
        self.total_steps = schedule.total_steps(self._count)
        self._order = lru_cache(2)(self._shuffled)
        self._module = ranks.spread(network, self._batch_size)
        self.optimiser = _optimiser(network, schedule)
        self.scaler = torch.amp.GradScaler("cuda", enabled=ranks.device.type == "cuda")

    def run(self, pause: Callable[[], object] = lambda: None) -> None:
        """Train to the end. `pause` is called whenever the state is fit to be saved."""
        progress, device = self.progress, self._ranks.device
        sums = torch.zeros(2, device=device)
        steps = range(progress.step, 0 if self._stalled() else self.total_steps)
        with closing(map_ordered(self._load_step, steps, self._loaders)) as batches:
            for step, batch in enumerate(batches, progress.step + 1):
                sums += self._learn(step - 1, batch)
                ends_epoch = step % self._epoch_steps == 0 or step == self.total_steps
                if ends_epoch or step % _STEPS_BETWEEN_READS[device.type] == 0:
                    read = self._finite(self._ranks.total(sums), step)
                    progress.sums = [
                        old + new for old, new in zip(progress.sums, read, strict=True)
                    ]
                    progress.step = step
                    sums.zero_()
                    if ends_epoch:
                        self._end_epoch()
                    pause()
                    if self._stalled():
                        break

    def final_weights(self) -> dict[str, np.ndarray]:
        """The weights that validation chose, or else the last."""
        weights = self.best_weights or self.network.state_dict()
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise self._diverged(self.progress.step)
        return {name: tensor.cpu().numpy() for name, tensor in weights.items()}

    def _shuffled(self, epoch: int) -> np.ndarray:
        order = np.random.default_rng([self._seed, epoch]).permutation(self._count)
        return np.resize(order, (self._epoch_steps, self._batch_size))

    def _load_step(self, step: int) -> list[Tensor]:
        epoch, position = divmod(step, self._epoch_steps)
        own = self._order(epoch)[position, self._ranks.rank :: self._ranks.count]
        return self._load(self._samples, own, epoch)

    def _load(self, samples: Samples, indices: np.ndarray, epoch: int) -> list[Tensor]:
        return staged([*samples.batch(indices, epoch), samples.labels[indices]], self._ranks.device)

    def _learn(self, step: int, batch: list[Tensor]) -> Tensor:
        """One step. Returns this rank's part of the batch's loss and accuracy."""
        _seed_dropout(self._ranks.device, self._seed * 1_000_003 + step)
        for group in self.optimiser.param_groups:
            group["lr"] = group["share"] * self._schedule.rate_at(step, self._count)
        if step < _WARM_STEPS:
            # A plain mean at first, or a short run's batch norms would keep much of their start.
            for layer in self.network.modules():
                if isinstance(layer, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
                    layer.momentum = 1 / (step + 1)
        measures = self._measure(self._module, batch) / self._batch_size
        self.optimiser.zero_grad()
        # DistributedDataParallel averages the ranks' gradients, and we want their sum.
        self.scaler.scale(measures[0] * self._ranks.count).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return measures.detach()

    def _measure(self, module: torch.nn.Module, batch: list[Tensor]) -> Tensor:
        """The loss and the accuracy of the last classifier, summed over a batch."""
        *inputs, labels = moved(batch, self._ranks.device)
        with half_precision(self._ranks.device):
            output = module(inputs, encoded=self._schedule.freeze)
        right = (list(output.logits.values())[-1].argmax(1) == labels).sum()
        return torch.stack([self.network.loss(output, labels) * len(labels), right.float()])

    def _end_epoch(self) -> None:
        progress = self.progress
        steps = progress.step - len(progress.curve) * self._epoch_steps
        entry = {
            "epoch": len(progress.curve) + 1,
            "step": progress.step,
            "rate": self._schedule.rate_at(progress.step - 1, self._count),
            "loss": progress.sums[0] / steps,
            "accuracy": progress.sums[1] / steps,
        }
        progress.curve.append(entry)
        progress.sums = [0.0, 0.0]
        if self._validation:
            entry["validation_loss"], entry["validation_accuracy"] = self._validate(
                self._validation
            )
            if entry["validation_loss"] > progress.curve[progress.best]["validation_loss"]:
                return
            state = self.network.state_dict()
            self.best_weights = {name: one.to("cpu", copy=True) for name, one in state.items()}
        progress.best = len(progress.curve) - 1

    @torch.no_grad()
    def _validate(self, samples: Samples) -> list[float]:
        ranks, count = self._ranks, len(samples.labels)
        sums = torch.zeros(2, device=ranks.device)
        self.network.eval()
        for batch in self._loaded(
            samples, in_order(count, self._batch_size)[ranks.rank :: ranks.count]
        ):
            sums += self._measure(self.network, batch)
        self.network.train()
        return self._finite(ranks.total(sums) / count, self.progress.step)

    def _loaded(self, samples: Samples, batches: Iterable[np.ndarray]) -> Iterator[list[Tensor]]:
        return map_ordered(lambda indices: self._load(samples, indices, 0), batches, self._loaders)

    def _stalled(self) -> bool:
        return 0 < self._schedule.patience < len(self.progress.curve) - self.progress.best

    def _finite(self, measures: Tensor, step: int) -> list[float]:
        values = measures.tolist()
        if not math.isfinite(values[0]):
            raise self._diverged(step)
        return values

    def _diverged(self, step: int) -> RgbdError:
        return RgbdError(
            f"the loss is not finite by step {step}, so training stopped with no checkpoint: "
            f"try a `rate` below {self._schedule.rate:g}"
        )


def _optimiser(network: Network, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[bool, list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            groups.setdefault(name.startswith("trunks."), []).append(parameter)
    learnt = [
        {"params": parameters, "share": schedule.backbone_rate if in_backbones else 1.0}
        for in_backbones, parameters in groups.items()
    ]
    rate, decay = schedule.rate, schedule.weight_decay
    if schedule.optimiser == "adam":
        return torch.optim.Adam(learnt, rate, weight_decay=decay, fused=True)
    return torch.optim.SGD(learnt, rate, MOMENTUM, weight_decay=decay)


def _seed_dropout(device: torch.device, seed: int) -> None:
    on_gpu = device.type == "cuda"
    generator = torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
    generator.manual_seed(seed % 2**63)
