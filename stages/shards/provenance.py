"""What made a shard: the chain of stages, with their options and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stages.core.hashing import digest


@dataclass(frozen=True)
class Step:
    """One stage's part in a shard. Everything that can change its output belongs here.

    Attributes:
        stage: The command's name.
        version: The stage's algorithm version, raised whenever its output changes.
        options: JSON values.
        weights: The SHA-256 of each model used, by its role.
        seed: For stages that draw random numbers.
    """

    stage: str
    version: int
    options: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, str] = field(default_factory=dict)
    seed: int | None = None


def recipe_of(history: Sequence[Step]) -> str:
    """A digest that two chains share only if they turn equal input into equal output."""
    return digest([vars(step) for step in history])


def merge_steps(first: Step, second: Step) -> Step | None:
    """The step that describes both, or None if their outputs cannot be mixed.

    A shard lists only the models that its rows needed, so an absent model is no conflict.
    """
    weights = first.weights | second.weights
    one, other = (replace(step, weights=weights | step.weights) for step in (first, second))
    return one if one == other else None
