"""What `extract` asks of a model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from stages.geometry.crop import Crop


class Embedder(Protocol):
    """Turns crops into vectors. Making one is cheap: weights are opened on first use.

    Attributes:
        name: Recorded with the embeddings. It changes whenever their meaning does.
        precision: The shortest number format that it may compute in; recorded too.
    """

    name: str
    precision: str

    def weights(self) -> str | None:
        """The SHA-256 of the weights, if there are any."""

    def __call__(self, crops: Sequence[Crop]) -> np.ndarray:
        """One row per crop. Every crop has the modality that this embedder reads."""
