"""The weights that backbones start from: a hub model, a local file, or a run of `train`."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stages.core.hashing import file_sha256
from stages.errors import ModelError, UsageError
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.tensors import opened, read_about
from stages.models.runtime.imports import import_huggingface_hub
from stages.shards.sets import CHECKPOINT_SUFFIX

RANDOM = "random"
KERAS_SUFFIX, ONNX_SUFFIX = ".h5", ".onnx"
# Each model's backbone, commit, and the SHA-256 of its model.safetensors.
KNOWN = {
    "timm/vgg16.tv_in1k": (
        "vgg16",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "timm/resnet18.a1_in1k": (
        "resnet18",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "timm/resnet50.a1_in1k": (
        "resnet50",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
}
_PICKLES = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".tar")


@dataclass(frozen=True)
class InitialWeights:
    """What `weights` names. A hub model is downloaded only when its tensors are needed."""

    name: str = RANDOM

    def __post_init__(self) -> None:
        if Path(self.name).suffix.lower() in _PICKLES:
            raise UsageError(
                f"{self.name} is a pickle, which can run code; convert it to safetensors first, "
                "as docs/training.md shows"
            )
        if not (self.random or self._local or re.fullmatch(r"\w[\w.-]*/[\w.-]+", self.name)):
            raise UsageError(
                f"`weights` is {self.name!r}; give {RANDOM}, a hub name such as "
                f"timm/resnet18.a1_in1k, or a {CHECKPOINT_SUFFIX} or {KERAS_SUFFIX} file"
            )

    @property
    def random(self) -> bool:
        """Whether nothing is loaded."""
        return self.name == RANDOM

    @property
    def know_no_faces(self) -> bool:
        """Whether they are random, or ImageNet's."""
        return self.random or self.name in KNOWN

    @property
    def whole_model(self) -> bool:
        """Whether this is an ONNX face embedder, as the preset `pretrained` takes."""
        return Path(self.name).suffix.lower() == ONNX_SUFFIX

    @property
    def label(self) -> str:
        """The name for results, without the folders of this machine."""
        return Path(self.name).name if self._local else self.name

    @cached_property
    def file(self) -> Path:
        """The file, downloaded and verified if need be."""
        if not self._local:
            return _download(self.name)
        if not (path := Path(self.name).expanduser()).is_file():
            raise ModelError(f"there is no file {path}")
        return path

    @cached_property
    def sha256(self) -> str:
        """The file's digest."""
        return KNOWN[self.name][2] if self.name in KNOWN else file_sha256(self.file)

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        """The run of `train` that this is, if it is one."""
        ours = (
            self._local and self.file.suffix.lower() == CHECKPOINT_SUFFIX and read_about(self.file)
        )
        return Checkpoint.open(self.file) if ours else None

    def implied(self) -> dict[str, Any]:
        """The fields of a NetworkConfig that these weights were made for, as far as they tell."""
        if self.random:
            return {}
        if self.checkpoint:
            names = ("backbone", "narrow", "normalise")
            return {name: getattr(self.checkpoint.config, name) for name in names}
        if self.name in KNOWN:
            return {"backbone": KNOWN[self.name][0], "narrow": 1, "normalise": "imagenet"}
        if self._local and self.file.suffix.lower() == KERAS_SUFFIX:
            return {"backbone": "vgg16", "narrow": 1, "normalise": "vgg-face-bgr"}
        if self._local:
            with opened(self.file) as file:
                if "conv1_1.weight" in file.offset_keys():
                    return {"backbone": "vgg16", "narrow": 1, "normalise": "vgg-face"}
        return {"narrow": 1, "normalise": "imagenet"}

    @property
    def _local(self) -> bool:
        return Path(self.name).suffix.lower() in (CHECKPOINT_SUFFIX, KERAS_SUFFIX, ONNX_SUFFIX)


def _download(name: str) -> Path:
    hub = import_huggingface_hub()
    _, commit, expected = KNOWN.get(name, (None, None, None))
    try:
        path = Path(hub.hf_hub_download(name, "model.safetensors", revision=commit))
    except Exception as error:  # Its errors, and those of its HTTP client, share no narrower base.
        raise ModelError(
            f"cannot download {name} ({str(error).strip().partition(chr(10))[0]}); "
            f"give `weights` a local file, or {RANDOM}"
        ) from error
    if expected and file_sha256(path) != expected:
        raise ModelError(f"{path.resolve()} is not the published {name}: delete it and try again")
    return path
