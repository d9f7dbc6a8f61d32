"""How long a network trains, and at what rate."""

import math
from dataclasses import dataclass
from typing import Literal

from stages.errors import UsageError
from stages.models.networks.config import STRICT, within

Optimiser = Literal["adam", "sgd"]


@dataclass(frozen=True)
class Schedule:
    """The defaults are those of Uppal et al., Table II, which gives no number of epochs.

    Attributes:
        optimiser: Adam, or SGD with a momentum of 0.9.
        rate: The learning rate at the start.
        backbone_rate: The share of that at which the backbones learn.
        decay: What the rate is multiplied by: every `decay_steps` steps if that is set, or else
            `decay_count` times in the run if that is, or else after each epoch.
        batch_size: Captures in a step, over all ranks together.
        epochs: The run ends at this or at `steps`, whichever comes first; one may be None.
        patience: Stop after this many epochs without a lower validation loss; 0 never does.
        validation: The share of each subject's captures that is held out, rounded down.
        freeze: Train all but the backbones, whose features are then computed once.
    """

    __pydantic_config__ = STRICT

    optimiser: Optimiser = "adam"
    rate: float = within(1e-5, 1e-12)
    backbone_rate: float = within(1.0, 0, 1)
    decay: float = within(0.9, 1e-3, 1)
    decay_steps: int | None = within(None, 1)
    decay_count: int | None = within(None, 1)
    weight_decay: float = within(0.0, 0, 1)
    batch_size: int = within(20, 2, 65536)
    epochs: int | None = within(50, 1)
    steps: int | None = within(None, 1)
    patience: int = within(0, 0)
    validation: float = within(0.125, 0, 0.5)
    freeze: bool = False

    def __post_init__(self) -> None:
        if not (self.epochs or self.steps):
            raise UsageError("training needs `epochs` or `steps`")

    def epoch_steps(self, samples: int) -> int:
        """The steps in an epoch. Its last batch is filled up from its first."""
        return math.ceil(samples / self.batch_size)

    def total_steps(self, samples: int) -> int:
        """The steps in the run, unless it stops early."""
        by_epochs = self.epochs and self.epochs * self.epoch_steps(samples)
        return min(limit for limit in (by_epochs, self.steps) if limit)

    def rate_at(self, step: int, samples: int) -> float:
        """The learning rate of a step, counted from 0."""
        if self.decay_steps:
            decays = step // self.decay_steps
        elif self.decay_count:
            decays = step * self.decay_count // self.total_steps(samples)
        else:
            decays = step // self.epoch_steps(samples)
        return self.rate * self.decay**decays
