"""How an ONNX embedder takes its pictures: their shape, and the scaling of their pixels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stages.errors import ModelError, RgbdError, UsageError
from stages.geometry.crop import CROP_SIZE, TEMPLATE_SIZE
from stages.models.pack import PUBLISHED
from stages.models.runtime.signature import Signature, normalises_input
from stages.settings import Settings

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_WIDEST = CROP_SIZE / TEMPLATE_SIZE
"""The most that one side of the input may exceed the other: a crop shows no more."""


@dataclass(frozen=True)
class Scaling:
    """A model takes (pixel - mean) / std, of pixels from 0 to 255. None is what nobody has said."""

    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    order: str | None = None

    @classmethod
    def asked(cls, settings: Settings) -> "Scaling":
        """What the user has set."""
        names = ("`pixel_mean`", "`pixel_std`", "`channel_order`")
        values = (settings.pixel_mean, settings.pixel_std, settings.channel_order)
        return _parsed(values, names, UsageError)

    def over(self, other: "Scaling") -> "Scaling":
        """This, with what it leaves open taken from the other."""
        return Scaling(self.mean or other.mean, self.std or other.std, self.order or other.order)

    def __str__(self) -> str:
        mean, std = (",".join(f"{one:g}" for one in part or ()) for part in (self.mean, self.std))
        return f"({self.order} - {mean}) / {std}"


_ARCFACE, _UNSCALED = Scaling((127.5,), (127.5,), "RGB"), Scaling((0.0,), (1.0,), "RGB")


@dataclass(frozen=True)
class InputFormat:
    """One sample of a model's input.

    Attributes:
        assumed: Whether the file itself is silent on the scaling, so that it is a guess.
    """

    width: int
    height: int
    channels: int
    channels_last: bool
    scaling: Scaling
    assumed: bool

    @classmethod
    def of(cls, signature: Signature, path: Path) -> "InputFormat":
        """The format that a file states or suggests. Raises ModelError unless it takes faces."""
        if [len(shape) for shape in signature.inputs] != [4]:
            raise ModelError(f"{path} must take one input, a batch of images")
        sample = signature.inputs[0][1:]
        last = sample[0] not in (1, 3)
        height, width, channels = sample if last else (*sample[1:], sample[0])
        height = height or width or TEMPLATE_SIZE
        width = width or height
        if not channels or channels not in (1, 3) or not 1 / _WIDEST <= width / height <= _WIDEST:
            raise ModelError(
                f"{path} takes images of shape {sample}, not grey or RGB ones that are about square"
            )
        keys = ("mean", "std", "channel_order")
        names = [f"the {key} in the metadata of {path}" for key in keys]
        stated = _parsed([signature.metadata.get(key) for key in keys], names, ModelError)
        silent = path.name not in PUBLISHED and not stated.mean
        usual = _UNSCALED if silent and normalises_input(path) else _ARCFACE
        return cls(width, height, channels, last, usual, silent).scaled(stated)

    def scaled(self, scaling: Scaling) -> "InputFormat":
        """This format, but for what `scaling` sets."""
        for numbers in (scaling.mean, scaling.std):
            if numbers and len(numbers) not in (1, self.channels):
                raise ModelError(
                    f"a mean or std takes one number, or one for each of the model's channels "
                    f"({self.channels}), not {len(numbers)}"
                )
        return replace(self, scaling=scaling.over(self.scaling))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        sides = (self.height, self.width)
        return (*sides, self.channels) if self.channels_last else (self.channels, *sides)

    def batch(self, images: np.ndarray) -> np.ndarray:
        """The model's input for uint8 RGB images (count, height, width, 3)."""
        if self.channels == 1:
            images = (images @ _LUMA)[..., None]
        ordered = images[..., ::-1] if self.scaling.order == "BGR" else images
        batch = np.ascontiguousarray(ordered.transpose(0, 3, 1, 2), np.float32)
        batch -= np.array(self.scaling.mean, np.float32)[:, None, None]
        batch /= np.array(self.scaling.std, np.float32)[:, None, None]
        return np.ascontiguousarray(batch.transpose(0, 2, 3, 1)) if self.channels_last else batch


def _parsed(
    values: Sequence[str | float | None], names: Sequence[str], failure: type[RgbdError]
) -> Scaling:
    """From a mean, a std and a channel order as people write them."""

    def numbers(value: str | float | None, name: str, least: float) -> tuple[float, ...] | None:
        if value is None:
            return None
        with suppress(ValueError):
            found = tuple(map(float, str(value).strip("[]()").split(",")))
            if all(least < one < np.inf for one in found):
                return found
        kind = "number above 0" if least == 0 else "number"
        raise failure(f"{name} must be a {kind}, or several with commas, not {value!r}")

    order = None if values[2] is None else str(values[2]).upper()
    if order not in (None, "RGB", "BGR"):
        raise failure(f"{names[2]} must be RGB or BGR, not {values[2]!r}")
    return Scaling(numbers(values[0], names[0], -np.inf), numbers(values[1], names[1], 0), order)
