"""A trained network on disk, with its preprocessing and all that it saw. See docs/training.md."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from stages.core.hashing import file_sha256
from stages.errors import ModelError, UsageError
from stages.models.networks.config import NetworkConfig, validated
from stages.models.networks.tensors import load_tensors, read_about, save_tensors

_SEEN = "captures/"
_CONFIG = "design"  # The name under which the config is stored.


@dataclass(frozen=True)
class Record:
    """What a checkpoint says of itself.

    Attributes:
        key: A digest of all that determined the weights.
        config: The layers and the preprocessing.
        subjects: Whom it was trained on, in the order of its classes.
        closed: Whether those include everyone whom its protocol enrols.
        dataset: The name of the set that it was trained on.
        crop: The `align --crop` of that set.
        fold: The protocol's fold, if it has folds.
        training: Preset, size, protocol, seed, starting weights, schedule and augmentation.
        curve: For each epoch: `epoch`, `step`, `rate`, `loss` and `accuracy`, and
            `validation_loss` and `validation_accuracy` if captures were held out.
        epoch: The epoch whose weights these are.
    """

    key: str
    config: NetworkConfig
    subjects: list[str]
    closed: bool
    dataset: str
    crop: str
    fold: int | None
    training: dict[str, Any]
    curve: list[dict[str, float]]
    epoch: int


@dataclass(frozen=True)
class Checkpoint(Record):
    """A checkpoint whose description has been read and checked. Its tensors are read on use."""

    path: Path
    _about: dict[str, Any]

    @classmethod
    def open(cls, path: Path | str) -> "Checkpoint":
        """Raises ModelError, in one line, if the file is damaged, foreign or too new."""
        path = Path(path).expanduser().resolve()
        about = read_about(path)
        if about is None:
            raise ModelError(
                f"{path} holds weights, but is not a checkpoint of rgbd train; "
                "train can start from it, as its `weights`"
            )
        try:
            stored = dict(about["checkpoint"])
            config = validated(NetworkConfig, stored.pop(_CONFIG))
            return cls(**stored, config=config, path=path, _about=about)
        except (KeyError, TypeError, UsageError) as error:
            raise ModelError(f"{path} is not a checkpoint that this release can read") from error

    @cached_property
    def sha256(self) -> str:
        """The file's digest, by which results name it."""
        return file_sha256(self.path)

    def read(self) -> tuple[dict[str, np.ndarray], dict[str, set[str]]]:
        """The weights, and the digests of the captures that it was `trained` and `validated` on."""
        weights = load_tensors(self.path, self._about)
        seen = {
            name.removeprefix(_SEEN): {row.tobytes().hex() for row in weights.pop(name)}
            for name in list(weights)
            if name.startswith(_SEEN)
        }
        return weights, seen


def write_checkpoint(
    path: Path, record: Record, weights: Mapping[str, np.ndarray], seen: Mapping[str, Iterable[str]]
) -> None:
    """Store weights, and the digests of the captures they were `trained` and `validated` on."""
    packed = {
        _SEEN + use: np.frombuffer(bytes.fromhex("".join(sorted(digests))), np.uint8).reshape(
            -1, 16
        )
        for use, digests in seen.items()
    }
    stored = asdict(record)
    stored[_CONFIG] = stored.pop("config")
    save_tensors(path, {**weights, **packed}, {"checkpoint": stored})
