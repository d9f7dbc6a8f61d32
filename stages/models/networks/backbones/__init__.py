"""The table of backbones. A new one is a file here and a line below; this file needs no torch."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from stages.errors import UsageError

if TYPE_CHECKING:
    from stages.models.networks.backbones.base import Backbone


@dataclass(frozen=True)
class Entry:
    """A backbone, and its defaults.

    Attributes:
        source: `module.Class` in this package.
        weights: The hub model that it starts from at full size; `random` if there is none.
        narrow: What `--size small` divides its widths by.
        small_input: Its input's side at that size.
        full_input: Its input's side at full size, if the method may not choose.
    """

    source: str
    weights: str = "random"
    narrow: int = 4
    small_input: int = 64
    full_input: int | None = None


BACKBONES = {
    "vgg16": Entry("plain.Vgg16", "timm/vgg16.tv_in1k", narrow=8, full_input=224),
    "alexnet": Entry("plain.AlexNet", small_input=96, full_input=224),
    "inception-v2": Entry("inception.InceptionV2", narrow=8),
    "resnet18": Entry("resnet.ResNet18", "timm/resnet18.a1_in1k"),
    "resnet50": Entry("resnet.ResNet50", "timm/resnet50.a1_in1k", narrow=8),
    "tiny": Entry("plain.Tiny", narrow=1, small_input=56, full_input=56),
}


def entry_of(name: str) -> Entry:
    """The table's line for a backbone."""
    if name not in BACKBONES:
        raise UsageError(f"there is no backbone {name!r}; choose from {', '.join(BACKBONES)}")
    return BACKBONES[name]


def build_backbone(name: str, channels: int = 3, narrow: int = 1) -> "Backbone":
    """A backbone with random weights, for images with this many channels."""
    module, _, kind = entry_of(name).source.partition(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)(channels, narrow)
